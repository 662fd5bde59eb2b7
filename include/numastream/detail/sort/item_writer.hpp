#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "numastream/detail/memory/page_writer.hpp"

namespace numastream::detail {

/// Writes each item's partition. It is called once for every page, with the items in the order they were added in.
using partitioner = function_ref<void(item_span items, std::uint16_t* partitions)>;

inline constexpr auto all_in_one_partition = [](item_span items, std::uint16_t* partitions) {
  std::fill_n(partitions, items.size, 0);
};

/// A `page_writer` for code that does not know the type of the items. It moves from those that it is given.
class item_writer {
 public:
  virtual ~item_writer() = default;

  virtual void add(item_span items) = 0;
  virtual void add(std::span<void* const> addresses) = 0;
  virtual page_builder& builder() noexcept = 0;
};

template <class T>
class item_writer_for final : public item_writer {
 public:
  item_writer_for(page_store& store, std::size_t seat, partitioner partitions_of)
      : writer_(store, seat, 0, partitions_of) {}

  void add(item_span items) override {
    if constexpr (codec_of<T>.is_raw) {
      for (std::span<T> rest = items.as<T>(); !rest.empty();) {
        const std::span<T> batch = rest.first(std::min(rest.size(), 1 + (4095 / sizeof(T))));
        writer_.end_at(std::uninitialized_move(batch.begin(), batch.end(), writer_.reserve(batch.size())));
        rest = rest.subspan(batch.size());
      }
    } else {
      for (T& each : items.as<T>()) writer_.add(std::move(each));
    }
  }

  void add(std::span<void* const> addresses) override {
    const auto item_at = [&](std::size_t i) { return static_cast<T*>(addresses[std::min(i, addresses.size() - 1)]); };
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      __builtin_prefetch(item_at(i + 16));
      if constexpr (has_page_text<T>) __builtin_prefetch(detail::text_in(*item_at(i + 8)).data());
      writer_.add(std::move(*item_at(i)));
    }
  }

  page_builder& builder() noexcept override { return writer_; }

 private:
  page_writer<T, partitioner> writer_;
};

}  // namespace numastream::detail
