#include "machine/pages.hpp"

#include <fcntl.h>
#include <numa.h>
#include <numaif.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>

#include "machine/fork_guard.hpp"
#include "machine/kernel_policy.hpp"
#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {
namespace {

struct plan_registry {
  struct entry {
    std::size_t bytes;
    page_plan plan;
  };
  std::mutex mutex;
  std::map<std::uintptr_t, entry> by_start;
  std::size_t parts = 0;
};

// Never destroyed, since static arrays may outlive it.
plan_registry& plans() {
  static constinit std::atomic<plan_registry*> registry{nullptr};
  return made_once(registry);
}

struct plans_lock {
  fork_guard guard;
  std::scoped_lock<std::mutex> lock{plans().mutex};
};

int ask_kernel(std::span<const void*> addresses, std::span<int> nodes) noexcept {
  if (move_pages(0, addresses.size(), const_cast<void**>(addresses.data()), nullptr, nodes.data(), 0) == 0) return 0;
  const int failure = errno;
  std::ranges::fill(nodes, no_node);
  return failure;
}

// Two bits of a page's entry in /proc/self/pagemap.
constexpr std::uint64_t is_mapped = std::uint64_t{1} << 63U;
constexpr std::uint64_t is_mapped_only_here = std::uint64_t{1} << 56U;

std::uint64_t page_map_entry(int page_map, const void* address) noexcept {
  std::uint64_t entry = 0;
  const auto offset = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(address) / page_bytes() * sizeof entry);
  return pread(page_map, &entry, sizeof entry, offset) == sizeof entry ? entry : 0;
}

// Automatic NUMA balancing marks pages to learn who uses them, and some kernels hide a marked page from move_pages.
// Any access clears the mark, but an ordinary one would also migrate the page to this node. Pages that are not mapped
// are left alone.
void find_marked_pages(std::span<const void*> addresses, std::span<int> nodes) noexcept {
  const int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (page_map < 0) return;
  migration_block migration;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const std::uint64_t entry = nodes[i] < 0 ? page_map_entry(page_map, addresses[i]) : 0;
    if ((entry & is_mapped) == 0 || range_wants_balancing(addresses[i]) || !migration.begin()) continue;
    nodes[i] = fault_in_page(addresses[i]);
    // A shared page may be the kernel's page of zeros, which move_pages knows to be on no node of the program's.
    if ((entry & is_mapped_only_here) == 0) ask_kernel(addresses.subspan(i, 1), nodes.subspan(i, 1));
  }
  close(page_map);
}

int planned_node(const void* place, bool only_if_spread) {
  const auto address = reinterpret_cast<std::uintptr_t>(place);
  const auto after = plans().by_start.upper_bound(address);
  if (after == plans().by_start.begin()) return no_node;
  const auto& [start, entry] = *std::prev(after);
  const std::size_t offset = address - start;
  const page_plan& plan = entry.plan;
  if (offset >= entry.bytes || (only_if_spread && plan.ends.size() < 2)) return no_node;
  if (plan.ends.empty()) return plan.nodes[offset / page_bytes() % plan.nodes.size()];
  return plan.nodes[static_cast<std::size_t>(std::ranges::upper_bound(plan.ends, offset) - plan.ends.begin())];
}

}  // namespace

std::size_t page_bytes() noexcept { return static_cast<std::size_t>(getpagesize()); }

int query_page_nodes(std::span<const void*> addresses, std::span<int> nodes) noexcept {
  if (const int failure = ask_kernel(addresses, nodes); failure != 0) return failure;
  if (numa_max_node() > 0 && std::ranges::any_of(nodes, [](int node) { return node < 0; })) {
    find_marked_pages(addresses, nodes);
  }
  return 0;
}

int fault_in_page(const void* address) noexcept {
  int node = no_node;
  return get_mempolicy(&node, nullptr, 0, const_cast<void*>(address), MPOL_F_NODE | MPOL_F_ADDR) == 0 ? node : no_node;
}

void remember_plan(const void* start, std::size_t bytes, page_plan plan) {
  const plans_lock lock;
  plan_registry::entry& added = plans().by_start[reinterpret_cast<std::uintptr_t>(start)];
  added = {bytes, std::move(plan)};
  plans().parts += added.plan.ends.size();
}

void forget_plan(const void* start) noexcept {
  const plans_lock lock;
  const auto forgotten = plans().by_start.extract(reinterpret_cast<std::uintptr_t>(start));
  if (forgotten) plans().parts -= forgotten.mapped().plan.ends.size();
}

std::size_t planned_parts() {
  const plans_lock lock;
  return plans().parts;
}

int spread_node_of(const void* address) {
  const plans_lock lock;
  return planned_node(address, true);
}

void planned_page_nodes(std::span<const void*> addresses, std::span<int> nodes) {
  const plans_lock lock;
  std::ranges::transform(addresses, nodes.begin(), [](const void* address) { return planned_node(address, false); });
}

}  // namespace numastream::detail
