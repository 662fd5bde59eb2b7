#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "numastream/detail/sources/pulled.hpp"

namespace numastream::detail {

/// Owns a `Range`, or borrows a `Range&`.
template <class Range>
struct range_holder {
  Range range;
  Range& get() noexcept { return range; }
};

template <class Range>
struct range_holder<Range&> {
  range_holder(Range& borrowed) noexcept : range(std::addressof(borrowed)) {}
  Range* range;
  Range& get() noexcept { return *range; }
};

/// A range whose elements are its own, as its constness reaching them shows, unlike a span's or an iterator pair's.
template <class Range>
concept container = !std::ranges::view<Range> && std::ranges::range<const Range> &&
                    std::same_as<std::ranges::range_reference_t<const Range>, const std::ranges::range_value_t<Range>&>;

template <class Range>
consteval auto range_element() {
  using bare = std::remove_cvref_t<Range>;
  using reference = std::ranges::range_reference_t<Range>;
  using value = std::ranges::range_value_t<Range>;
  constexpr bool borrowed = std::ranges::borrowed_range<Range>;
  if constexpr (!std::ranges::forward_range<Range>) {
    return element<value&&, fleeting<unknown_buffer>>();
  } else if constexpr (!std::is_reference_v<reference>) {
    using views = std::conditional_t<borrowed, lasting, fleeting<unknown_buffer>>;
    // Workers cannot write through a proxy such as std::vector<bool>'s, so they get a copy that says so.
    constexpr bool proxy =
        !std::same_as<std::remove_const_t<reference>, value> && std::is_assignable_v<reference, value>;
    return element<std::conditional_t<proxy && borrowed, const value, value>&&, views,
                   storage{.is_copy = proxy && borrowed}>();
  } else if constexpr (container<bare> && !std::is_reference_v<Range>) {
    return element<std::remove_reference_t<reference>&&, lasting, storage{.stable = true}>();
  } else if constexpr (container<bare> || std::ranges::contiguous_range<Range> || std::same_as<reference, value&>) {
    return element<reference, lasting, storage{.lasts = borrowed, .stable = true}>();
  } else {
    return element<reference>();  // Some iterators, such as regex's, refer to a member of their own.
  }
}

/// What a stream over `Range`, or `Range&`, yields. A container that the stream owns gives its elements away.
template <class Range>
using range_element_t = decltype(range_element<Range>());

template <class E, class Iterator, class Sink>
NUMASTREAM_INLINE inline bool yield_at(const Iterator& position, Sink& sink) {
  using given = std::iter_reference_t<Iterator>;
  if constexpr (std::input_iterator<Iterator> && !std::forward_iterator<Iterator>) {
    if constexpr (std::constructible_from<typename E::value, given>) {
      return sink(typename E::value(*position));
    } else {
      return sink(std::ranges::iter_move(position));
    }
  } else if constexpr (std::is_reference_v<given>) {
    return sink(static_cast<typename E::reference>(*position));
  } else {
    return sink(typename E::value(*position));
  }
}

template <class Range>
concept indexable = std::ranges::random_access_range<Range> && std::ranges::sized_range<Range>;

template <indexable Range>
struct indexed_range_node : source {
  using output = range_element_t<Range>;
  using difference = std::ranges::range_difference_t<Range>;
  using value = typename output::value;

  extent open(const run& /*owner*/) {
    first = std::ranges::begin(holder.get());
    return array_extent(static_cast<std::size_t>(std::ranges::size(holder.get())));
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    if constexpr (output::stable) return {.address = address_of(position)};
    return {};
  }

  void account(const block& at, std::size_t lo, std::size_t hi) const {
    if constexpr (std::ranges::contiguous_range<Range>) {
      at.traffic().note(access::read, address_of(lo), (hi - lo) * sizeof(value));
    } else if constexpr (output::stable) {
      for (; lo < hi; ++lo) at.traffic().note(access::read, address_of(lo), sizeof(value));
    } else {
      at.traffic().note_unknown(access::read, "the range does not show where its elements lie",
                                (hi - lo) * sizeof(value));
    }
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    auto position = first + static_cast<difference>(lo);
    if constexpr (sink_kind_of<Sink> != sink_kind::general && std::ranges::contiguous_range<Range> &&
                  sizeof(value) <= 64) {
      // Such a sink outruns the processor's own prefetcher, which stops at every page.
      // A vectorised sum adds up its SIMD lanes after each group, so its groups are longer.
      constexpr std::size_t group_bytes = sink_kind_of<Sink> == sink_kind::vector ? 512 : 256;
      constexpr std::size_t group = group_bytes / std::bit_ceil(sizeof(value));
      for (; hi - lo >= group; lo += group, position += group) {
        const auto ahead = reinterpret_cast<std::uintptr_t>(std::to_address(position)) + 4096;
#pragma GCC unroll 8
        for (std::size_t line = 0; line < group_bytes; line += 64)
          __builtin_prefetch(reinterpret_cast<void*>(ahead + line));
#pragma GCC unroll 4
        for (difference i = 0; i < difference{group}; ++i) {
          if (!yield_at<output>(position + i, sink)) return false;
        }
      }
    }
    for (; lo < hi; ++lo, ++position) {
      if (!yield_at<output>(position, sink)) return false;
    }
    return true;
  }

  /// Lets a batch function read the elements where they are.
  [[nodiscard]] std::span<const value> span_of(std::size_t lo, std::size_t hi) const
    requires std::ranges::contiguous_range<Range>
  {
    return {std::to_address(first) + lo, hi - lo};
  }

  [[nodiscard]] const void* address_of(std::size_t position) const {
    const value& item = first[static_cast<difference>(position)];
    return std::addressof(item);
  }

  range_holder<Range> holder;
  std::ranges::iterator_t<Range> first{};
};

template <std::ranges::input_range Range>
struct range_reader {
  using output = range_element_t<Range>;
  static constexpr bool is_quick = output::stable;
  static constexpr bool may_wait_for_input = !std::ranges::forward_range<Range>;

  extent open() {
    if constexpr (std::ranges::sized_range<Range>) return {.size = std::ranges::size(holder.get())};
    return {.size = endless};
  }

  // It advances only when asked for more, so that a limit takes nothing extra from an input stream.
  template <class Sink>
  NUMASTREAM_INLINE bool next(std::optional<std::ranges::iterator_t<Range>>& position, const block& at, Sink& sink) {
    if (position) {
      ++*position;
    } else {
      position.emplace(std::ranges::begin(holder.get()));
    }
    if (*position == std::ranges::end(holder.get())) return false;
    if constexpr (output::stable) {
      const typename output::value& item = **position;
      at.traffic().note(access::read, std::addressof(item), sizeof item);
    } else if (at.meter != nullptr) {
      at.traffic().note_unknown(access::read, "the range does not show where its elements lie",
                                sizeof(typename output::value));
    }
    return yield_at<output>(*position, sink);
  }

  range_holder<Range> holder;
  std::optional<std::ranges::iterator_t<Range>> cursor{};
};

template <std::ranges::input_range Range>
auto range_node(Range&& range) {
  if constexpr (indexable<Range>) {
    return indexed_range_node<Range>{{}, {std::forward<Range>(range)}};
  } else {
    return pulled(range_reader<Range>{{std::forward<Range>(range)}});
  }
}

}  // namespace numastream::detail
