#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/page_arena.hpp"

namespace numastream::detail {

/// Gives the pages of one worker their place in encounter order.
class ordered_writer {
 public:
  ordered_writer(const ordered_writer&) = delete;
  ordered_writer& operator=(const ordered_writer&) = delete;

  /// Hands the items so far to the store, as a page.
  virtual void close() = 0;
  /// The items that follow belong to block `origin`, or to blocks that follow it without a gap.
  void restart_at(std::size_t origin) {
    close();
    origin_ = origin;
  }
  /// Keeps encounter order. A writer whose items have none need not call it.
  void begin_block(const block& at) {
    if (std::exchange(next_position_, at.hi) != at.lo) restart_at(at.index);
  }

 protected:
  ordered_writer() noexcept = default;
  ~ordered_writer() = default;

  [[nodiscard]] std::size_t origin() const noexcept { return origin_; }

 private:
  std::size_t origin_ = 0;
  std::size_t next_position_ = endless;
};

/// The half of a `page_writer` that is compiled once.
class page_builder : public ordered_writer {
 public:
  /// A page's items, text and what they own are about this large, so that it is sorted within a core's cache.
  static std::size_t page_bytes(const memory_share& share, const run& owner);

  void close() override;

 protected:
  page_builder(page_store& store, std::size_t seat, std::size_t kind, bool has_text);
  ~page_builder();

  void make_room(std::size_t count, std::size_t text_size = 0);
  /// Moves the buffered items into `made`, sorted by partition, and their text behind them.
  virtual void scatter(page& made) = 0;

  // Items go straight into their page if there is one partition and no text, and otherwise into a buffer first.
  std::byte* start_ = nullptr;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
  std::size_t owned_bytes_ = 0;  // On the heap.
  std::size_t text_bytes_ = 0;
  std::size_t text_room_ = 0;
  char* text_buffer_ = nullptr;
  std::size_t page_bytes_;
  page_store& store_;
  std::vector<std::uint16_t> partitions_;  // Of each buffered item.
  std::vector<std::uint32_t> cursors_;     // For each partition.

 private:
  void build_page(std::size_t count);

  std::size_t seat_;
  std::size_t kind_;
  const codec& type_;
  bool has_text_;
  bool buffers_;
  page_arena arena_;
  slab buffer_;
  memory_charge buffer_charge_;
};

struct one_partition {
  constexpr std::size_t operator()(const auto& /*item*/) const noexcept { return 0; }
};

/// Adds one worker's items to a store. `partition_of(item)` gives each one's partition, and the scatter is stable.
/// Or else `partition_of(items, partitions)` gives those of a whole page.
/// Without `Weighs`, for a result, no `serialize` function is compiled.
template <class T, class PartitionOf = one_partition, bool Weighs = true>
class page_writer final : public page_builder {
 public:
  using handle = page_writer&;

  page_writer(page_store& store, std::size_t seat, std::size_t kind = 0, PartitionOf partition_of = {})
      : page_builder(store, seat, kind, has_page_text<T>), partition_of_(std::move(partition_of)) {}

  /// Adds the `T` that `make()` returns.
  template <std::invocable Make>
    requires(!has_page_text<T>)
  NUMASTREAM_INLINE void add_made(const Make& make) {
    put(reserve(1), make);
  }
  /// Adds the `T` that `make(copy of text)` returns. The copy comes first, so `make` may destroy the text.
  template <std::invocable<page_text> Make>
  NUMASTREAM_INLINE void add_made(std::string_view text, const Make& make) {
    if (next_ == end_ || text_bytes_ + text.size() > text_room_) [[unlikely]]
      make_room(1, text.size());
    const page_text copy{copied(text, text_buffer_ + text_bytes_)};
    put(reinterpret_cast<T*>(next_), [&]() NUMASTREAM_INLINE { return make(copy); }, text.size());
  }
  template <class Item>
  NUMASTREAM_INLINE void add(Item&& item) {
    if constexpr (has_page_text<T>) {
      add_made(detail::text_in(item), [&](page_text copy) NUMASTREAM_INLINE {
        T added(std::forward<Item>(item));
        detail::text_in(added) = copy.view;
        return added;
      });
    } else {
      add_made([&]() NUMASTREAM_INLINE { return T(std::forward<Item>(item)); });
    }
  }

  /// Room for `count` more. A loop may construct items there that own nothing, and then call `end_at`.
  NUMASTREAM_INLINE T* reserve(std::size_t count) {
    if (static_cast<std::size_t>(end_ - next_) < count * sizeof(T)) [[unlikely]]
      make_room(count);
    return reinterpret_cast<T*>(next_);
  }
  NUMASTREAM_INLINE void end_at(T* end) noexcept { next_ = reinterpret_cast<std::byte*>(end); }

 private:
  NUMASTREAM_INLINE static std::string_view copied(std::string_view text, char* place) noexcept {
    std::copy_n(text.data(), text.size(), place);
    return {place, text.size()};
  }

  template <class Make>
  NUMASTREAM_INLINE void put(T* place, const Make& make, [[maybe_unused]] std::size_t text_size = 0) {
    ::new (static_cast<void*>(place)) T(make());
    end_at(place + 1);
    if constexpr (has_page_text<T>) text_bytes_ += text_size;
    if constexpr (!std::is_trivially_destructible_v<T>) {
      if constexpr (Weighs) {
        owned_bytes_ += item_format<T>::owned_by(*place);
      } else {
        owned_bytes_ += detail::heap_bytes<false>(*place);
      }
      if (owned_bytes_ > page_bytes_) close();
    }
  }

  void scatter([[maybe_unused]] page& made) override {
    if constexpr (has_page_text<T> || !std::same_as<PartitionOf, one_partition>) {
      T* const from = reinterpret_cast<T*>(start_);
      T* const to = reinterpret_cast<T*>(made.memory.get());
      count_partitions(from, to, made);
      move_items(from, to, made);
      if constexpr (has_page_text<T>) {
        char* place = reinterpret_cast<char*>(to + made.size);
        for (T& each : std::span(to, made.size)) {
          std::string_view& text = detail::text_in(each);
          text = copied(text, std::exchange(place, place + text.size()));
        }
      }
    }
  }

  void count_partitions([[maybe_unused]] const T* from, const T* to, page& made) {
    std::uint16_t* const partitions = partitions_.data();
    std::uint32_t* const counts = cursors_.data();
    const PartitionOf partition_of = partition_of_;
    constexpr bool by_page = std::invocable<const PartitionOf&, item_span, std::uint16_t*>;
    if constexpr (by_page) partition_of(item_span{.data = start_, .size = made.size}, partitions);
    for (std::size_t i = 0, size = made.size; i < size; ++i) {
      __builtin_prefetch(to + i, 1);  // In order, which the writes will not be.
      if constexpr (!by_page) partitions[i] = static_cast<std::uint16_t>(partition_of(from[i]));
      ++counts[partitions[i]];
    }
    made.starts.resize(cursors_.size() + 1, made.size);
    for (std::uint32_t partition = 0, start = 0; partition < cursors_.size(); ++partition) {
      made.starts[partition] = start;
      start += std::exchange(counts[partition], start);
    }
  }

  void move_items(T* from, T* to, page& made) {
    const std::uint16_t* const partitions = partitions_.data();
    std::uint32_t* const cursors = cursors_.data();
    const std::size_t size = made.size;
    if constexpr (std::is_nothrow_move_constructible_v<T>) {
      for (std::size_t i = 0; i < size; ++i) std::construct_at(to + cursors[partitions[i]]++, std::move(from[i]));
      made.items.extend(size);
    } else {
      // From the first place on, so that the page knows what to destroy if a move throws.
      std::vector<T*> sorted(size);
      for (std::size_t i = 0; i < size; ++i) sorted[cursors[partitions[i]]++] = from + i;
      for (std::size_t i = 0; i < size; ++i, made.items.extend(1)) std::construct_at(to + i, std::move(*sorted[i]));
    }
  }

  PartitionOf partition_of_;
};

/// Closes the last page of each seat's writer, and destroys them.
template <class Writer>
void finish_writers(made_per_seat<Writer>& writers) {
  for (std::size_t seat = 0; seat < writers.size(); ++seat) {
    if (Writer* const each = writers.find(seat)) each->close();
  }
  writers.clear();
}

/// The same with all workers, for writers that have a page left to scatter.
template <class Writer>
void finish_writers(made_per_seat<Writer>& writers, const run& owner) {
  writers.clear(owner, [](Writer& each, std::size_t /*seat*/) { each.close(); });
}

}  // namespace numastream::detail
