#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {

/// A block's access to the state that a gate carries from block to block.
class turn {
 public:
  turn(turnstile& order, const block& at, flush reason) noexcept : order_(order), at_(at), reason_(reason) {}

  /// Waits until all earlier blocks have left. False if the stream ended before this one.
  [[nodiscard]] bool enter() const noexcept { return order_.wait(at_); }
  /// Lets the next block in, unless more of this one is to come.
  void leave() const noexcept {
    if (reason_ != flush::midway) order_.pass(at_);
  }
  /// From here on the gate hands everything straight on, and its state no longer changes.
  void open_for_good() const noexcept { order_.open_for_good(at_); }

  /// True if no element follows those now held.
  [[nodiscard]] bool ends_stream() const noexcept { return reason_ == flush::stream_end; }
  /// The same, or upstream threw after them.
  [[nodiscard]] bool ends_input() const noexcept { return ends_stream() || reason_ == flush::failure; }
  /// True if more of this block may follow.
  [[nodiscard]] bool is_midway() const noexcept { return reason_ == flush::midway; }
  [[nodiscard]] const block& at() const noexcept { return at_; }

 private:
  turnstile& order_;
  const block& at_;
  flush reason_;
};

/// Calls `emit_one(i)` for each `i` below `count`, until it returns false or the run has no use for more.
template <class EmitOne>
bool emit_each(const turn& order, std::size_t count, const EmitOne& emit_one) {
  return in_pieces(order.at(), 0, count, [&](std::size_t lo, std::size_t hi) {
    for (; lo < hi; ++lo) {
      if (!emit_one(lo)) return false;
    }
    return true;
  });
}

/// The same in bursts, for an `emit_one(near, i)` that gives `near` one element, and `i` from `first` up to `last`.
template <class Sink, class EmitOne>
bool emit_each(const turn& order, std::size_t first, std::size_t last, Sink& sink, const EmitOne& emit_one) {
  return in_pieces(order.at(), first, last, [&](std::size_t from, std::size_t to) {
    return in_burst(sink, from, to, [&](auto&& near, std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
      for (; lo < hi; ++lo) {
        if (!emit_one(near, lo)) return false;
      }
      return true;
    });
  });
}

/// Hands held elements on, from `first` up to `last`.
template <class Held, class Sink>
bool emit(const turn& order, Held& held, std::size_t first, std::size_t last, Sink& sink) {
  return emit_each(order, first, last, sink,
                   [&](auto& near, std::size_t i) NUMASTREAM_INLINE { return near(held[i]); });
}

/// The defaults of a gate's rule. As they are, they only cut off what follows the end of the stream.
template <class E>
struct gate_rule {
  using output = E;
  static constexpr bool may_open_for_good = false;
  static constexpr bool may_end_stream = false;
  static constexpr detail::shape shape_after(detail::shape upstream) { return upstream; }

  /// What one worker notes about the elements it holds.
  struct scratch {};

  static void open(const run& /*owner*/) {}
  /// The gate drains once it holds this many.
  [[nodiscard]] static std::size_t capacity() noexcept { return endless; }
  /// It may overshoot that by this many, less one, rather than cut a burst short.
  [[nodiscard]] static std::size_t shortest_burst() noexcept { return 1; }
  /// True if the gate need never hold anything in this run.
  [[nodiscard]] static bool starts_open() noexcept { return false; }
  /// Sees each element instead of `admit` while the gate is open. False ends the stream before it.
  static bool lets_through(typename E::reference& /*item*/) { return true; }
  /// Sees each element as it arrives, in parallel. False ends the stream before it.
  static bool admit(auto& /*notes*/, typename E::reference& /*item*/) { return true; }

  /// Must enter and leave, unless it ends the stream by returning false. `held` is some `holding<E, How>`.
  static bool drain(auto& held, auto& /*notes*/, const turn& order, auto& sink) {
    if (!order.enter()) return false;
    order.leave();
    return emit(order, held, 0, held.size(), sink);
  }
};

/// Elements stay in their source, unless the rule asks for a buffer by name.
template <node Upstream, class Rule>
consteval hold hold_for_gate() {
  using input = typename Upstream::output;
  if constexpr (offers_spans<Upstream> && input::stable) {
    if (requires(Rule& rule, holding<input, hold::in_place>& held, typename Rule::scratch& notes, const turn& order,
                 int& sink) { rule.drain(held, notes, order, sink); }) {
      return hold::in_place;
    }
  }
  return best_hold<input>();
}

/// Every stage that carries state from one element to the next.
///
/// A worker pushes its block upstream into a buffer, waits its turn to update the state, and then pushes downstream.
/// Only the update is serial. A block that overflows the buffer keeps the turn until its end, which bounds memory.
template <node Upstream, class Rule>
struct gate_node : stage<Upstream> {
  using input = typename Upstream::output;
  using output = typename Rule::output;
  static constexpr detail::shape shape = Rule::shape_after(Upstream::shape).in_sequence();

  using reference = reference_of<Upstream>;
  static constexpr hold how = hold_for_gate<Upstream, Rule>();
  using held_type = holding<input, how>;

  struct workspace {
    held_type held;
    typename Rule::scratch notes;
  };

  extent open(const run& owner) {
    extent positions = this->upstream.open(owner);
    positions.largest_block /= std::bit_ceil((held_type::item_size + 31) / 32);
    // Longer blocks must not overflow the buffer either, and their elements should stay in the cache.
    constexpr bool is_compact = held_type::appends && Upstream::shape.at_most_one;
    const std::size_t most_growth = is_compact ? std::max<std::size_t>(32 / std::bit_ceil(held_type::item_size), 1) : 1;
    positions.block_growth = std::min(positions.block_growth, most_growth);
    seats = per_seat<workspace>(owner);
    rule.open(owner);
    return positions;
  }

  template <class Sink>
  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, Sink&& sink) {
    return drain_in_turn(
        at, sink, [&](const auto& drain) { return fill_and_drain_block<Rule::may_open_for_good>(at, sink, drain); });
  }

  /// Returns `fill(drain)`, which fills the seat's buffer, and has `drain(flush)` hand that to the rule each time.
  template <class Sink, class Fill>
  bool drain_in_turn(const block& at, Sink& sink, const Fill& fill) {
    workspace& own = seats[at.seat];
    const auto drain = [&](flush reason) {
      if (reason == flush::stream_end || reason == flush::failure) order.close_after(at);
      const bool more = rule.drain(own.held, own.notes, turn(order, at, reason), sink);
      own.held.clear();
      return more;
    };
    try {
      if (fill(drain)) return true;
    } catch (...) {
      order.close_after(at);
      throw;
    }
    order.close_after(at);
    return false;
  }

  /// Pushes a block into its seat's buffer, which `drain(flush)` empties. An open gate pushes it to `sink` instead.
  template <bool MayBeOpen, class Sink, class Drain>
  bool fill_and_drain_block(const block& at, [[maybe_unused]] Sink& sink, const Drain& drain) {
    workspace& own = seats[at.seat];
    if constexpr (how == hold::in_place) own.held.start_at(this->upstream.span_of(at.lo, at.hi).data());
    const bool is_open = MayBeOpen && (rule.starts_open() || order.is_open_for_good());
    const auto letting_through = [this](auto& next) NUMASTREAM_INLINE {
      return [this, &next](reference item)
                 NUMASTREAM_INLINE { return rule.lets_through(item) && next(static_cast<reference>(item)); };
    };
    const auto fill = [&](const block& upstream_at, const auto& flush_now) {
      const auto take_one = [&](reference item) {
        if constexpr (MayBeOpen) {
          if (is_open) return letting_through(sink)(static_cast<reference>(item));
        }
        if (!rule.admit(own.notes, item)) return false;
        own.held.add(static_cast<reference>(item));
        return has_room(own) || flush_now();
      };
      if constexpr (held_type::appends) {
        const auto take_burst = [&](std::size_t lo, std::size_t hi, const auto& loop) {
          if constexpr (MayBeOpen) {
            auto passing = in_front_of(sink, letting_through);
            if (is_open) return in_burst(passing, lo, hi, loop);
          }
          return hold_burst(own, lo, hi, loop, flush_now);
        };
        return push_block(this->upstream, upstream_at, with_bursts(take_one, take_burst));
      } else {
        return push_block(this->upstream, upstream_at, take_one);
      }
    };
    block here = at;
    here.may_end_downstream |= Rule::may_end_stream;
    return fill_and_drain(here, fill, drain);
  }

  [[nodiscard]] bool has_room(const workspace& own) const noexcept {
    return !own.held.full() && own.held.size() < rule.capacity();
  }

  template <class Loop, class Flush>
  bool hold_burst(workspace& own, std::size_t lo, std::size_t hi, const Loop& loop, const Flush& flush_now) {
    constexpr sink_kind kind = how == hold::in_place ? sink_kind::straight : sink_kind::general;
    while (lo < hi) {
      const std::size_t count = std::min(hi - lo, std::max(rule.capacity() - own.held.size(), rule.shortest_burst()));
      {
        auto end = own.held.append(count);
        const auto take = [&](reference item) NUMASTREAM_INLINE {
          if (!rule.admit(own.notes, item)) return false;
          end.add(static_cast<reference>(item));
          return true;
        };
        if (!loop(as_kind<kind>(take), lo, lo + count)) return false;
      }
      lo += count;
      if (!has_room(own) && !flush_now()) return false;
    }
    return true;
  }

  Rule rule;
  per_seat<workspace> seats{};
  turnstile order{};
};

template <node Upstream, class Rule>
gate_node<Upstream, Rule> make_gate(Upstream upstream, Rule rule) {
  return {{std::move(upstream)}, std::move(rule)};
}

}  // namespace numastream::detail
