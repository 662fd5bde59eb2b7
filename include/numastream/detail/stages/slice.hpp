#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "numastream/detail/stages/carry.hpp"
#include "numastream/error.hpp"

// limit, skip and step_by: by arithmetic where positions are elements, and otherwise by a carry rule that counts.
namespace numastream::detail {

template <node Upstream>
struct truncate_node : stage<Upstream> {
  extent open(const run& owner) {
    extent positions = this->upstream.open(owner);
    positions.size = std::min(positions.size, count);
    return positions;
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo, hi, sink);
  }

  std::size_t count;
};

template <node Upstream>
struct offset_node : stage<Upstream> {
  extent open(const run& owner) {
    extent positions = this->upstream.open(owner);
    count = std::min(count, positions.size);
    if (positions.size != endless) positions.size -= count;
    return positions;
  }
  [[nodiscard]] home home_of(std::size_t position) const { return this->upstream.home_of(position + count); }
  void account(const block& at, std::size_t lo, std::size_t hi) { this->upstream.account(at, lo + count, hi + count); }
  void settle(rounds& round, interval positions) {
    detail::settle(this->upstream, round, {positions.lo + count, positions.hi + count});
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo + count, hi + count, sink);
  }

  std::size_t count;
};

/// Position `i` is upstream's `first + i * stride`. The arithmetic wraps, so a stride of -1 runs backwards.
template <node Upstream>
struct strided_stage : stage<Upstream> {
  [[nodiscard]] std::size_t upstream_position(std::size_t position) const noexcept {
    return first + (position * stride);
  }
  [[nodiscard]] home home_of(std::size_t position) const { return this->upstream.home_of(upstream_position(position)); }

  void account(const block& at, std::size_t lo, std::size_t hi) {
    if (stride == endless) return this->upstream.account(at, upstream_position(hi - 1), upstream_position(lo) + 1);
    for (; lo < hi; ++lo) this->upstream.account(at, upstream_position(lo), upstream_position(lo) + 1);
  }

  void settle(rounds& round, interval positions) {
    if (positions.empty()) return detail::settle(this->upstream, round, {});
    const std::size_t from = upstream_position(positions.lo);
    const std::size_t to = upstream_position(positions.hi - 1);
    detail::settle(this->upstream, round, {std::min(from, to), std::max(from, to) + 1});
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    for (std::size_t from = upstream_position(lo), step = stride; lo < hi; ++lo, from += step) {
      if (!this->upstream.push(at, from, from + 1, sink)) return false;
    }
    return true;
  }

  std::size_t stride;
  std::size_t first = 0;
};

template <node Upstream>
struct step_node : strided_stage<Upstream> {
  extent open(const run& owner) {
    extent positions = this->upstream.open(owner);
    if (positions.size != endless && positions.size > 0) positions.size = ((positions.size - 1) / this->stride) + 1;
    return positions;
  }
};

template <class E>
struct limit_rule : carry_rule<E> {
  static constexpr bool may_end_stream = true;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }
  void open(const run& owner) { stops_exactly = owner.settings().sequential || owner.is_internal(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return std::max<std::size_t>(count, 1); }
  [[nodiscard]] std::size_t shortest_burst() const noexcept { return stops_exactly ? 1 : endless; }
  [[nodiscard]] std::size_t still_wanted() const noexcept { return count - std::min(count, this->total); }

  bool apply(std::size_t before, std::size_t own, auto& held, auto& /*notes*/, const turn& order, auto& sink) const {
    const std::size_t wanted = count - std::min(count, before);
    return emit(order, held, 0, std::min(own, wanted), sink) && own < wanted;
  }

  std::size_t count;
  bool stops_exactly = false;
};

template <class E>
struct skip_rule : carry_rule<E> {
  static constexpr bool may_open_for_good = true;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }
  [[nodiscard]] bool passes_all() const noexcept { return this->total >= count; }

  bool apply(std::size_t before, std::size_t own, auto& held, auto& /*notes*/, const turn& order, auto& sink) const {
    return emit(order, held, std::min(own, count - std::min(count, before)), own, sink);
  }

  std::size_t count;
};

template <class E>
struct step_rule : carry_rule<E> {
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  bool apply(std::size_t before, std::size_t own, auto& held, auto& /*notes*/, const turn& order, auto& sink) const {
    const std::size_t first = (stride - (before % stride)) % stride;
    const std::size_t count = first < own ? ((own - first - 1) / stride) + 1 : 0;
    return emit_each(order, 0, count, sink, [&held, first, step = stride](auto& near, std::size_t i) NUMASTREAM_INLINE {
      return near(held[first + (i * step)]);
    });
  }

  std::size_t stride;
};

template <node Upstream>
auto make_limit(Upstream upstream, std::size_t count) {
  if constexpr (requires { std::move(upstream).limited_to(count); }) {
    return std::move(upstream).limited_to(count);
  } else if constexpr (Upstream::shape.one_each) {
    return truncate_node<Upstream>{{std::move(upstream)}, count};
  } else {
    return make_carry(std::move(upstream), limit_rule<typename Upstream::output>{{}, count});
  }
}

template <node Upstream>
auto make_skip(Upstream upstream, std::size_t count) {
  if constexpr (Upstream::shape.indexed()) {
    return offset_node<Upstream>{{std::move(upstream)}, count};
  } else {
    return make_carry(std::move(upstream), skip_rule<typename Upstream::output>{{}, count});
  }
}

template <node Upstream>
auto make_step(Upstream upstream, std::size_t stride) {
  if (stride == 0 || stride == endless) throw error("step_by needs a positive step");
  if constexpr (Upstream::shape.indexed()) {
    return step_node<Upstream>{{{std::move(upstream)}, stride}};
  } else {
    return make_carry(std::move(upstream), step_rule<typename Upstream::output>{{}, stride});
  }
}

}  // namespace numastream::detail
