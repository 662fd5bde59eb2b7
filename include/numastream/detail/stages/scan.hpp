#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/reducing.hpp"
#include "numastream/detail/pipeline/vectorise.hpp"
#include "numastream/detail/sources/integers.hpp"
#include "numastream/detail/stages/carry.hpp"
#include "numastream/detail/stages/gather.hpp"

namespace numastream::detail {

template <class E, class Output, class Gatherer>
struct scan_rule : gather_rule<E, Output, Gatherer> {
  static constexpr bool may_end_stream = false;
  static constexpr shape shape_after(shape upstream) { return upstream; }
};

/// A running number stays in a register. The results wait in a second buffer, and go downstream after the turn.
template <class E, class Total, class Operation>
struct number_scan_rule : gate_rule<E> {
  using output = element<Total&&>;
  using scratch = holding<output>;

  bool drain(auto& held, scratch& results, const turn& order, auto& sink) {
    if (!order.enter()) return false;
    bool whole = false;
    std::exception_ptr failure;  // It waits, since an earlier result may yet cut the stream.
    try {
      whole = in_pieces(order.at(), 0, held.size(), [&](std::size_t lo, std::size_t hi) {
        auto end = results.append(hi - lo);
        Total so_far = total;
        for (; lo < hi; ++lo) {
          detail::update(operation, so_far, static_cast<typename E::reference>(held[lo]));
          end.add(Total(so_far));
        }
        total = so_far;
        return true;
      });
    } catch (...) {
      failure = std::current_exception();
    }
    if (whole) order.leave();
    const bool more = emit(order, results, 0, results.size(), sink);
    results.clear();
    if (more && failure) std::rethrow_exception(failure);
    return more && whole;
  }

  Total total;
  Operation operation;
};

template <class Number>
struct integer_summary {
  integer_summary& operator+=(const integer_summary& later) noexcept {
    sum.add(later.sum);
    magnitude |= later.magnitude;
    return *this;
  }

  integer_total<Number> sum;    ///< It is wide, because a batch's own sum may overflow where no running one does.
  std::uint64_t magnitude = 0;  ///< No element is more than one further from 0.
};

/// Sums of integers do not depend on their grouping, so blocks add up side by side and only their totals wait in turn.
template <class E, class Total, bool Checked>
struct prefix_sum_rule : carry_rule<E, integer_summary<typename E::value>> {
  using output = element<Total&&>;
  using number = typename E::value;
  using summary = integer_summary<number>;

  static summary summarise(auto& held, auto& /*notes*/) {
    summary own;
    const auto add_up = [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
      integer_tally<number, !Checked> sum;
      std::make_unsigned_t<number> bits = 0;
      for (; lo < hi; ++lo) {
        const number addend = held[lo];
        sum.add(addend);
        if constexpr (Checked) bits |= static_cast<decltype(bits)>(std::cmp_less(+addend, 0) ? ~addend : addend);
      }
      own.sum.add(sum);
      own.magnitude |= bits;
      return true;
    };
    for (std::size_t lo = 0; lo < held.size(); lo += pace::longest_step) {
      call_vectorised<Total>(add_up, lo, std::min(lo + pace::longest_step, held.size()));
    }
    return own;
  }

  bool apply(const summary& prefix, const summary& own, auto& held, auto& /*notes*/, const turn& order,
             auto& sink) const {
    const int128 earlier = prefix.sum.exact() + identity;
    Total before = narrowed<Total, Checked>(earlier);
    const int128 reach = (int128{own.magnitude} + 1) * held.size();
    const bool may_overflow = Checked && !(fits_in<Total>(earlier - reach) && fits_in<Total>(earlier + reach));
    return in_pieces(order.at(), 0, held.size(), [&](std::size_t from, std::size_t to) {
      const std::size_t end = may_overflow ? end_of_fitting(held, from, to, before) : to;
      const bool more = in_burst(sink, from, end, [&](auto&& near, std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        auto so_far = static_cast<std::make_unsigned_t<Total>>(before);
#pragma GCC unroll 4
        for (; lo < hi; ++lo) {
          so_far += static_cast<std::make_unsigned_t<Total>>(held[lo]);
          if (!near(static_cast<Total>(so_far))) return false;
        }
        before = static_cast<Total>(so_far);
        return true;
      });
      if (more && end < to) add_checked(before, number{held[end]});
      return more;
    });
  }

  /// Where the running sum first overflows. The sums before that go downstream, since one of them may end the stream.
  static std::size_t end_of_fitting(auto& held, std::size_t lo, std::size_t hi, Total so_far) noexcept {
    while (lo < hi && !__builtin_add_overflow(so_far, number{held[lo]}, &so_far)) ++lo;
    return lo;
  }

  Total identity;
};

/// The operation runs once per element, in order, so it need not be associative and doubles round as in a plain loop.
template <node Upstream, class Identity, class Operation>
auto make_scan(Upstream upstream, Identity identity, Operation operation) {
  using input = typename Upstream::output;
  using total = typename reduced<input, Identity>::type;
  static_assert(check_update<Operation, total, typename input::reference>());
  static_assert(check_wide_enough<Operation, total, typename input::reference>());
  constexpr bool adds_integers =
      integer_addition<Operation, total, typename input::value> && countable<typename input::value>;
  static_assert(
      adds_integers || !Upstream::shape.across_ranks,
      "numastream: scan is not supported across ranks, because each result needs the one before it, unless it "
      "adds integers with std::plus. Bring the elements together with to_array(), and scan those");
  if constexpr (adds_integers) {
    constexpr bool checked = checked_addition<Operation, total, typename input::value>;
    return make_carry(std::move(upstream), prefix_sum_rule<input, total, checked>{{}, static_cast<total>(identity)});
  } else if constexpr (std::is_arithmetic_v<total>) {
    using rule = number_scan_rule<input, total, Operation>;
    return make_gate(std::move(upstream), rule{{}, static_cast<total>(identity), std::move(operation)});
  } else {
    auto steps = make_gatherer<total>(
        [identity = std::move(identity)] { return static_cast<total>(identity); },
        [operation = std::move(operation)](total& so_far, typename input::reference item, auto& emit_result) {
          detail::update(operation, so_far, static_cast<typename input::reference>(item));
          emit_result(so_far);
        });
    using rule = scan_rule<input, element<total&&>, decltype(steps)>;
    return make_gate(std::move(upstream), rule{{{}, std::move(steps)}});
  }
}

}  // namespace numastream::detail
