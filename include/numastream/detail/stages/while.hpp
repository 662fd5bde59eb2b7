#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/gate.hpp"

namespace numastream::detail {

/// A worker that is alone holds nothing back, since its turn has always come. So in a sequential run the predicate may
/// rely on what later stages did with the element before.
template <class E, class Predicate>
struct take_while_rule : gate_rule<E> {
  static constexpr bool may_end_stream = true;
  static constexpr bool may_open_for_good = true;

  void open(const run& owner) { alone = owner.seats() == 1; }
  [[nodiscard]] bool starts_open() const noexcept { return alone; }
  NUMASTREAM_INLINE bool lets_through(looked_at<E> item) const { return static_cast<bool>(detail::call(holds, item)); }
  NUMASTREAM_INLINE bool admit(auto& /*notes*/, looked_at<E> item) const { return lets_through(item); }

  Predicate holds;
  bool alone = false;
};

/// Each block finds its own first element that fails the predicate. The earliest such block's is the one that counts.
template <class E, class Predicate>
struct drop_while_rule : gate_rule<E> {
  static constexpr bool may_open_for_good = true;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  // In a sequential run an earlier predicate may rely on what later stages did with the element before.
  void open(const run& owner) { most_held = owner.settings().sequential ? 1 : endless; }
  [[nodiscard]] std::size_t capacity() const noexcept { return most_held; }

  struct scratch {
    std::size_t prefix = 0;
    bool ended = false;
    std::exception_ptr failure;  // It counts only if a plain loop would have asked.
  };

  NUMASTREAM_INLINE bool admit(scratch& notes, looked_at<E> item) const {
    if (notes.ended) return true;
    try {
      notes.ended = !detail::call(holds, item);
    } catch (...) {
      notes.ended = true;
      notes.failure = std::current_exception();
    }
    if (!notes.ended) ++notes.prefix;
    return true;
  }

  bool drain(auto& held, scratch& notes, const turn& order, auto& sink) {
    const scratch found = std::exchange(notes, {});
    if (!order.enter()) return false;
    const std::size_t dropped =
        dropping ? std::min(found.prefix, held.size()) : 0;  // Holding the last may have thrown.
    if (dropping && found.ended) {
      if (found.failure) std::rethrow_exception(found.failure);
      dropping = false;
      order.open_for_good();
    }
    order.leave();
    return emit(order, held, dropped, held.size(), sink);
  }

  Predicate holds;
  bool dropping = true;
  std::size_t most_held = endless;
};

}  // namespace numastream::detail
