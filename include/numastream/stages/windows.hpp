#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "numastream/error.hpp"
#include "numastream/pipeline/gate.hpp"

// Only the elements at a block's edge are handed over in turn. The windows are built in parallel.
namespace numastream::detail {

template <class E>
struct window_rule : gate_rule<E> {
  using window = std::vector<kept_t<E>>;
  using output = temporary<E, window, views_once_kept<E>>;
  static constexpr shape shape_after(shape upstream) { return upstream.expanded(); }

  // A window that the sink does not take away is filled again.
  struct scratch {
    window current;
    window before;
    window items;
  };

  explicit window_rule(std::size_t window_size) : size(window_size) {
    if (size == 0) throw error("a window must hold at least 1 element, not 0");
  }
  // The carry is empty until a run, and may be of move-only elements.
  window_rule(const window_rule& other) noexcept : size(other.size) {}

  static void append(window& target, holding<E>& held, std::size_t first, std::size_t last) {
    for (; first < last; ++first) target.emplace_back(held[first]);
  }

  std::size_t size;
  window carry;
};

template <class E>
struct fixed_window_rule : window_rule<E> {
  using window_rule<E>::window_rule;

  bool drain(holding<E>& held, auto& notes, const turn& order, auto& sink) {
    if (!order.enter()) return false;
    const std::size_t size = this->size;
    auto& carry = this->carry;
    std::size_t next = carry.empty() ? 0 : std::min(held.size(), size - carry.size());
    const std::size_t end = order.ends_stream() ? held.size() : held.size() - ((held.size() - next) % size);
    this->append(carry, held, 0, next);
    notes.current.clear();
    if (carry.size() == size || order.ends_stream()) notes.current.swap(carry);
    this->append(carry, held, end, held.size());
    order.leave();

    if (!notes.current.empty() && !sink(std::move(notes.current))) return false;
    while (next < end) {
      const std::size_t first = std::exchange(next, next + std::min(size, end - next));
      notes.current.clear();
      notes.current.reserve(next - first);
      this->append(notes.current, held, first, next);
      if (!order.at().wanted() || !sink(std::move(notes.current))) return false;
    }
    return true;
  }
};

template <class E>
struct sliding_window_rule : window_rule<E> {
  static_assert(std::copy_constructible<kept_t<E>>,
                "numastream: window_sliding puts each element in several windows, so it must be copyable");
  using window_rule<E>::window_rule;

  bool drain(holding<E>& held, auto& notes, const turn& order, auto& sink) {
    const std::size_t size = this->size;
    auto& items = notes.items;
    items.clear();
    this->append(items, held, 0, held.size());
    if (!order.enter()) return false;
    const bool too_few = (seen += items.size()) < size;
    const std::size_t carried = std::min(items.size(), size - 1);
    auto& before = notes.before;
    before.clear();
    if (!too_few || order.ends_stream()) move_carry_to(before, carried);
    std::copy(items.end() - static_cast<std::ptrdiff_t>(carried), items.end(), std::back_inserter(this->carry));
    order.leave();

    // As in Java, a stream shorter than the window gives one window with everything.
    const std::size_t total = before.size() + items.size();
    const std::size_t width = too_few && order.ends_stream() ? total : size;
    for (std::size_t first = 0; width > 0 && width <= total && first <= total - width; ++first) {
      notes.current.clear();
      notes.current.reserve(width);
      for (std::size_t i = first; i < first + width; ++i) {
        notes.current.push_back(i < before.size() ? before[i] : items[i - before.size()]);
      }
      if (!order.at().wanted() || !sink(std::move(notes.current))) return false;
    }
    return true;
  }

  /// Leaves of the carry what will still be within a window after `arriving` more.
  void move_carry_to(typename window_rule<E>::window& all, std::size_t arriving) {
    all.swap(this->carry);
    const std::size_t staying = std::min(all.size(), this->size - 1 - arriving);
    std::copy(all.end() - static_cast<std::ptrdiff_t>(staying), all.end(), std::back_inserter(this->carry));
  }

  std::size_t seen = 0;
};

}  // namespace numastream::detail
