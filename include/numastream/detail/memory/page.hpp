#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/memory/codec.hpp"
#include "numastream/detail/memory/spill_file.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {

/// The codecs of the types that a set of pages holds. An item's *kind* is its codec's index.
using item_kinds = std::span<const codec* const>;

/// Items of one kind, side by side in memory.
struct item_span {
  std::size_t kind = 0;
  void* data = nullptr;
  std::size_t size = 0;

  template <class T>
  [[nodiscard]] std::span<T> as() const noexcept {
    return {static_cast<T*>(data), size};
  }
  [[nodiscard]] void* at(std::size_t index, const codec& type) const noexcept {
    return static_cast<std::byte*>(data) + (index * type.size);
  }
  [[nodiscard]] item_span between(std::size_t lo, std::size_t hi, const codec& type) const noexcept {
    return {kind, at(lo, type), hi - lo};
  }
};

/// Owns objects, but not their memory.
class live_items {
 public:
  live_items() noexcept = default;
  live_items(const codec& type, item_span items) noexcept : items_(items), type_(&type) {}
  live_items(live_items&& other) noexcept : items_(std::exchange(other.items_, {})), type_(other.type_) {}
  live_items& operator=(live_items&& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(type_, other.type_);
    return *this;
  }
  ~live_items() {
    if (items_.size > 0) type_->destroy(items_.data, items_.size);
  }

  [[nodiscard]] const item_span& all() const noexcept { return items_; }
  [[nodiscard]] item_span between(std::size_t lo, std::size_t hi) const noexcept {
    return items_.between(lo, hi, *type_);
  }
  /// Takes over `count` more, which have been constructed behind these.
  void extend(std::size_t count) noexcept { items_.size += count; }

 private:
  item_span items_;
  const codec* type_ = nullptr;
};

/// A page's place in encounter order. Pages with the same origin follow each other without a gap.
struct page_order {
  std::size_t origin = 0;  ///< The first of the adjacent blocks that one worker pushed.
  std::size_t sequence = 0;

  friend auto operator<=>(const page_order&, const page_order&) = default;
};

/// Items that a run keeps, sorted by partition. A *live* page holds objects of one kind. A *serialised* page holds the
/// bytes of one or more pages, in memory if it came from another rank and otherwise in a spill file:
///
///     live        | a a a | a a | a a a a |          `starts` counts items
///     serialised  | frame frame | frame | frame |    `starts` counts bytes
///     frame       | kind, count, length | items |    one live page's share of a partition
struct page {
  page() = default;
  page(const page&) = delete;
  page& operator=(const page&) = delete;
  ~page();

  [[nodiscard]] bool is_live() const noexcept { return items.all().data != nullptr; }
  /// Where a partition lies, in the unit of `starts`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> bounds_of(std::size_t partition) const noexcept {
    if (starts.empty()) return {0, is_live() ? size : length};
    const std::size_t index = partition - first_partition;
    if (index >= starts.size() - 1) return {starts[0], starts[0]};
    return {starts[index], filled.empty() ? starts[index + 1] : starts[index] + filled[partition]};
  }

  page_order order{};
  std::size_t size = 0;    ///< In items.
  std::size_t length = 0;  ///< In bytes, with what live items own.
  std::size_t first_partition = 0;
  std::vector<std::size_t> starts{};    ///< Of each partition, and then the end. Empty if there is only one.
  std::vector<std::uint32_t> filled{};  ///< How many records each partition has, if there are gaps between them.

  std::shared_ptr<std::byte> memory{};
  int node = no_node;  ///< Of that memory. It is known only in a measured run.
  live_items items{};
  std::shared_ptr<const spill_file> file{};
  std::uint64_t offset = 0;
  memory_charge charge{};  ///< For what is not in `memory`.
};

using page_ptr = std::unique_ptr<page>;

void append_frame(bytes& out, item_span items, const codec& type);

/// Appends the partitions `[first, last)` of adjacent pages to `out`, and returns the page that describes those bytes.
page_ptr serialise_pages(std::span<const page_ptr> pages, item_kinds kinds, std::size_t first, std::size_t last,
                         bytes& out);

/// One worker's buffers for reading pages.
class page_reader {
 public:
  /// Calls `visit` for the items of a partition, in order. It may move from them. Those of a serialised page last until
  /// the next call of `visit` or `release`.
  void read(const page& from, std::size_t partition, item_kinds kinds, function_ref<void(item_span)> visit);
  /// Takes the first of the frames. Its items last as long, and may point into it.
  item_span decode(std::span<const std::byte>& frames, item_kinds kinds);
  void release() noexcept;

 private:
  bytes from_file_;
  bytes decoded_;
  live_items items_;
};

}  // namespace numastream::detail
