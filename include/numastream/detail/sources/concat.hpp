#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <exception>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/schedule/turnstile.hpp"
#include "numastream/detail/types/convert.hpp"

namespace numastream::detail {

template <class A, class B>
consteval auto common_element() {
  if constexpr (std::same_as<typename A::reference, typename B::reference>) {
    constexpr storage both{.lasts = A::storage.lasts && B::storage.lasts,
                           .stable = A::stable && B::stable,
                           .is_copy = A::storage.has_copy() || B::storage.has_copy()};
    return element<typename A::reference, shorter<typename A::views, typename B::views>, both>();
  } else {
    static_assert(std::common_with<typename A::value, typename B::value>,
                  "numastream: concat needs streams of one element type. Map one of them to the other's");
    using value = std::common_type_t<typename A::value, typename B::value>;
    // A conversion, as from string to string_view, may make a view.
    return element<value&&, shorter<converted_views<A, value>, converted_views<B, value>>,
                   storage{.is_copy = storage_of_copy<A>(false).has_copy() || storage_of_copy<B>(false).has_copy()}>();
  }
}

template <node First, node Second>
struct concat_base {
  using output = decltype(common_element<typename First::output, typename Second::output>());

  /// The sink for one half, which converts where the halves differ.
  template <node Half, class Sink>
  NUMASTREAM_INLINE static auto converting(Sink& sink) {
    return [&sink](reference_of<Half> item) NUMASTREAM_INLINE -> bool {
      if constexpr (std::same_as<reference_of<Half>, typename output::reference>) {
        return sink(static_cast<reference_of<Half>>(item));
      } else {
        return sink(detail::convert<typename output::value>(static_cast<reference_of<Half>>(item)));
      }
    };
  }

  First first;
  Second second;
  std::size_t first_size = 0;
};

/// The second half's positions follow the first's.
template <node First, node Second>
struct concat_node : concat_base<First, Second> {
  static constexpr detail::shape shape{.one_each = First::shape.one_each && Second::shape.one_each,
                                       .at_most_one = First::shape.at_most_one && Second::shape.at_most_one,
                                       .is_finite = First::shape.is_finite && Second::shape.is_finite,
                                       .is_watched = First::shape.is_watched || Second::shape.is_watched};

  extent open(const run& owner) {
    const extent a = this->first.open(owner);
    const extent b = this->second.open(owner);
    this->first_size = a.size;
    return {.size = a.size + std::min(b.size, endless - a.size),
            .smallest_block = std::min(a.smallest_block, b.smallest_block),
            .largest_block = std::min(a.largest_block, b.largest_block),
            .may_wait = a.may_wait || b.may_wait,
            .block_growth = std::min(a.block_growth, b.block_growth)};
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    const std::size_t split = this->first_size;
    return position < split ? this->first.home_of(position) : this->second.home_of(position - split);
  }

  void account(const block& at, std::size_t lo, std::size_t hi) {
    const std::size_t split = this->first_size;
    if (lo < split) this->first.account(at, lo, std::min(hi, split));
    if (hi > split) this->second.account(at, std::max(lo, split) - split, hi - split);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    const std::size_t split = this->first_size;
    return (lo >= split || this->first.push(at, lo, std::min(hi, split), this->template converting<First>(sink))) &&
           (hi <= split ||
            this->second.push(at, std::max(lo, split) - split, hi - split, this->template converting<Second>(sink)));
  }
};

/// For halves that find their end only by running. Blocks go to the first half until it ends. Those that tried it in
/// vain learn so in their turn, and go on to the second, where they are numbered from 0 again.
template <node First, node Second>
struct sequenced_concat_node : concat_base<First, Second> {
  static constexpr detail::shape shape{.one_each = false,
                                       .at_most_one = false,
                                       .is_finite = First::shape.is_finite && Second::shape.is_finite,
                                       .sequenced = true,
                                       .needs_rounds = First::shape.needs_rounds || Second::shape.needs_rounds};

  /// Where the second half starts. Copies start afresh.
  struct border {
    border() = default;
    border(const border& /*other*/) noexcept {}

    cutoff first_half;
    std::atomic<std::size_t> block{endless};
    std::size_t position = 0;
  };

  extent open(const run& owner) {
    const extent a = this->first.open(owner);
    const extent b = this->second.open(owner);
    this->first_size = a.size;
    second_size = b.size;
    return {.size = endless,
            .largest_block = std::min(a.largest_block, b.largest_block),
            .may_wait = a.may_wait || b.may_wait};
  }
  [[nodiscard]] static home home_of(std::size_t /*position*/) noexcept { return {}; }
  static void account(const block& /*at*/, std::size_t /*lo*/, std::size_t /*hi*/) noexcept {}

  /// The second half is settled only from the round after the one in which the first ends. So a first half without a
  /// wish borrows the second's, which keeps that round short.
  [[nodiscard]] std::size_t round_size() const {
    if (start.block != endless) return detail::round_size(this->second);
    const std::size_t wish = detail::round_size(this->first);
    return std::min(wish != endless ? wish : detail::round_size(this->second), first_blocks - blocks_settled);
  }

  void settle(rounds& round, interval /*positions*/) {
    if (start.block != endless) {
      rounds half = round.from_block(start.block, second_size);
      return detail::settle(this->second, half, half.positions());
    }
    rounds half = round.from_block(0, this->first_size);
    detail::settle(this->first, half, half.positions());
    blocks_settled = half.all_blocks().hi;
    first_blocks = blocks_settled + half.blocks_left();
  }

  template <class Sink>
  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, Sink&& sink) {
    bool open = true;
    bool first_goes_on = false;
    std::exception_ptr failure;
    try {
      if (at.index < start.block && at.index < first_blocks) first_goes_on = push_first(at, sink, open);
    } catch (...) {
      failure = std::current_exception();
    }
    if (!order.wait(at)) return false;
    const bool in_first = at.index < start.block;
    if (in_first && (failure || !open)) {
      order.close_after(at);
      at.cut_after(start.first_half);
      if (failure) std::rethrow_exception(failure);
      return false;
    }
    if (in_first && !first_goes_on) {
      start.position = at.hi;
      start.block = at.index + 1;
      at.cut_after(start.first_half);
    }
    order.pass(at);
    if (in_first) return true;
    const block own = within(at, start.block, start.position, second_size);
    return push_block(this->second, own, this->template converting<Second>(sink)) && !own.last;
  }

  template <class Sink>
  bool push_first(const block& at, Sink& sink, bool& open) {
    // Only a block that has yielded something can be sure that it is within the first half, and may flush downstream.
    bool yielded = false;
    const auto flush_outer = [&] { return !yielded || (open = at.flush_downstream()); };
    const checkpoint outer_stages{flush_outer, nullptr};
    block own = within(at, 0, 0, this->first_size);
    own.cutoffs = {.own = &start.first_half, .outer = &at.cutoffs};
    own.checkpoints = &outer_stages;
    const auto watched = [&](typename concat_base<First, Second>::output::reference item) {
      yielded = true;
      return open = sink(static_cast<decltype(item)>(item));
    };
    return (own.lo < own.hi || own.index == 0) &&
           push_block(this->first, own, this->template converting<First>(watched)) && !own.last;
  }

  /// The block as a half of `size` positions sees it, which starts at this block and position of the whole.
  static block within(block at, std::size_t index, std::size_t position, std::size_t size) noexcept {
    at.index -= index;
    at.lo = std::min(at.lo - position, size);
    at.hi = std::min(at.hi - position, size);
    at.last = at.hi == size;
    return at;
  }

  std::size_t second_size = 0;
  std::size_t first_blocks = endless;  // As far as settling the first half has shown.
  std::size_t blocks_settled = 0;
  border start{};
  turnstile order{};
};

}  // namespace numastream::detail
