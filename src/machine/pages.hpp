#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace numastream::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

std::size_t page_bytes() noexcept;

/// Asks the kernel which node holds each address. A page that it cannot place gets a negative number.
/// It maps no page and moves none. Returns the errno if it refuses to answer at all, and otherwise 0.
int query_page_nodes(std::span<const void*> addresses, std::span<int> nodes) noexcept;

/// Has the kernel read a page as this thread would, without the risk of a signal. Gives its node, or `no_node` and
/// errno.
int fault_in_page(const void* address) noexcept;

/// Where a mapping's pages are meant to be: a contiguous part for each entry of `nodes`, or interleaved over them.
struct page_plan {
  std::vector<int> nodes;
  std::vector<std::size_t> ends;  ///< The offset at which each part ends. Empty if interleaved.
};

/// Plans stand in for the kernel on simulated machines, and guide scheduling where it refuses to answer.
void remember_plan(const void* start, std::size_t bytes, page_plan plan);
void forget_plan(const void* start) noexcept;
/// The parts of all remembered plans.
std::size_t planned_parts();
/// Like `query_page_nodes`, from the remembered plans.
void planned_page_nodes(std::span<const void*> addresses, std::span<int> nodes);

}  // namespace numastream::detail
