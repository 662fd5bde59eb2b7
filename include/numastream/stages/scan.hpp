#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <type_traits>
#include <utility>

#include "numastream/collectors/reducing.hpp"
#include "numastream/pipeline/vectorise.hpp"
#include "numastream/sources/integers.hpp"
#include "numastream/stages/gather.hpp"

namespace numastream::detail {

template <class E, class Output, class Gatherer>
struct scan_rule : gather_rule<E, Output, Gatherer> {
  static constexpr shape shape_after(shape upstream) { return upstream; }
};

/// A running number stays in a register. The results wait in a second buffer, and go downstream after the turn.
template <class E, class Total, class Operation>
struct number_scan_rule : gate_rule<E> {
  using output = temporary<E, Total, views_once_kept<E>>;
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

/// Sums of integers do not depend on their grouping, so blocks add up side by side and only their totals wait in turn.
template <class E, class Total>
struct prefix_sum_rule : gate_rule<E> {
  using output = temporary<E, Total, views_once_kept<E>>;
  using wrapping = std::make_unsigned_t<Total>;  // A block's own sum may overflow where no running one does.

  bool drain(auto& held, auto& /*notes*/, const turn& order, auto& sink) {
    wrapping own = 0;
    const auto add_up = [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
      wrapping sum = 0;
      for (; lo < hi; ++lo) sum += static_cast<wrapping>(held[lo]);
      own = sum;
      return true;
    };
    call_vectorised<Total>(add_up, 0, held.size());
    if (!order.enter()) return false;
    wrapping before = std::exchange(total, static_cast<wrapping>(total + own));
    order.leave();
    return in_pieces(order.at(), 0, held.size(), [&](std::size_t from, std::size_t to) {
      return in_burst(sink, from, to, [&](auto&& near, std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        wrapping so_far = before;
#pragma GCC unroll 4
        for (; lo < hi; ++lo) {
          so_far += static_cast<wrapping>(held[lo]);
          if (!near(static_cast<Total>(so_far))) return false;
        }
        before = so_far;
        return true;
      });
    });
  }

  wrapping total;
};

/// The operation runs once per element, in order, so it need not be associative and doubles round as in a plain loop.
template <node Upstream, class Identity, class Operation>
auto make_scan(Upstream upstream, Identity identity, Operation operation) {
  using input = typename Upstream::output;
  using total = typename reduced<input, Identity>::type;
  static_assert(check_update<Operation, total, typename input::reference>());
  constexpr bool adds = std::same_as<Operation, std::plus<>> || std::same_as<Operation, std::plus<total>>;
  if constexpr (adds && countable<total> && countable<typename input::value>) {
    using rule = prefix_sum_rule<input, total>;
    return make_gate(std::move(upstream), rule{{}, static_cast<typename rule::wrapping>(identity)});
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
    using rule = scan_rule<input, temporary<input, total, views_once_kept<input>>, decltype(steps)>;
    return make_gate(std::move(upstream), rule{{{}, std::move(steps)}});
  }
}

}  // namespace numastream::detail
