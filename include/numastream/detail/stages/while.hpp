#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/stages/carry.hpp"

namespace numastream::detail {

/// A worker that is alone holds nothing back, since its turn has always come. So in a sequential run the predicate may
/// rely on what later stages did with the element before.
template <class E, class Predicate>
struct take_while_rule : carry_rule<E> {
  static constexpr bool may_end_stream = true;
  static constexpr bool may_open_for_good = true;

  void open(const run& owner) { alone = owner.seats() == 1; }
  [[nodiscard]] bool starts_open() const noexcept { return alone; }
  NUMASTREAM_INLINE bool lets_through(looked_at<E> item) const { return static_cast<bool>(detail::call(holds, item)); }
  NUMASTREAM_INLINE bool admit(auto& /*notes*/, looked_at<E> item) const { return lets_through(item); }

  Predicate holds;
  bool alone = false;
};

/// What `drop_while`'s predicate has done over some elements. The first thing that it does but hold is what counts.
enum class dropping : std::uint8_t { goes_on, ended, threw };

inline dropping& operator+=(dropping& earlier, dropping later) noexcept {
  return earlier = earlier == dropping::goes_on ? later : earlier;
}

/// Each batch finds its own first element that fails the predicate.
template <class E, class Predicate>
struct drop_while_rule : carry_rule<E, dropping> {
  static constexpr bool may_open_for_good = true;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  // In a sequential run an earlier predicate may rely on what later stages did with the element before.
  void open(const run& owner) { most_held = owner.settings().sequential && owner.ranks() == nullptr ? 1 : endless; }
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

  static dropping summarise(auto& /*held*/, const scratch& notes) noexcept {
    if (notes.failure) return dropping::threw;
    return notes.ended ? dropping::ended : dropping::goes_on;
  }
  [[nodiscard]] bool passes_all() const noexcept { return this->total == dropping::ended; }

  static bool apply(dropping before, dropping /*own*/, auto& held, scratch& notes, const turn& order, auto& sink) {
    const scratch found = std::exchange(notes, {});
    if (before == dropping::threw) return false;
    if (before == dropping::goes_on && found.failure) std::rethrow_exception(found.failure);
    // The prefix is one too long if holding the last element threw.
    return emit(order, held, before == dropping::goes_on ? std::min(found.prefix, held.size()) : 0, held.size(), sink);
  }

  Predicate holds;
  std::size_t most_held = endless;
};

}  // namespace numastream::detail
