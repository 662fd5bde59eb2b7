#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/stages/carry.hpp"
#include "numastream/error.hpp"

// Only the elements at a batch's edge are carried to the next. The windows are built in parallel.
namespace numastream::detail {

template <class E>
struct window_rule : carry_rule<E> {
  using window = std::vector<kept_t<E>>;
  using output = element<window&&>;
  static constexpr shape shape_after(shape upstream) { return upstream.expanded(); }
  static constexpr bool looks_back = true;
  [[nodiscard]] std::size_t reach() const noexcept { return size - 1; }

  // A window that the sink does not take away is filled again.
  struct scratch {
    window current;
    window items;
  };

  explicit window_rule(std::size_t window_size) : size(window_size) {
    if (size == 0) throw error("a window must hold at least 1 element, not 0");
  }
  // The carry is empty until a run, and may be of move-only elements.
  window_rule(const window_rule& other) noexcept : carry_rule<E>(), size(other.size) {}

  static constexpr bool plain = plain_value<kept_t<E>>;

  static void append(window& target, auto& items, std::size_t first, std::size_t last) {
    for (; first < last; ++first) target.emplace_back(items[first]);
  }

  /// Gives the sink the window of `width` items from `first` on.
  NUMASTREAM_INLINE static bool emit_window(window& current, auto& items, std::size_t first, std::size_t width,
                                            auto& sink) {
    if constexpr (plain) {
      if (current.size() != width) [[unlikely]]
        current.resize(width);
      const auto out = current.begin();
      for (std::size_t i = 0; i < width; ++i) out[static_cast<std::ptrdiff_t>(i)] = kept_t<E>(items[first + i]);
    } else {
      current.clear();
      current.reserve(width);
      append(current, items, first, first + width);
    }
    return sink(std::move(current));
  }

  std::size_t size;
  window carry;
};

template <class E>
struct fixed_window_rule : window_rule<E> {
  using window_rule<E>::window_rule;

  using typename window_rule<E>::window;

  /// Returns the window that earlier elements began, if these finish it, and keeps the one that they leave open.
  window advance(std::size_t count, auto& last, bool ends_stream) {
    const std::size_t filled = this->carry.size() + count;
    window begun;
    if (filled >= this->size || ends_stream) begun.swap(this->carry);
    if (filled > this->size && !ends_stream) this->carry.reserve(this->size);
    if (!ends_stream) this->append(this->carry, last, last.size() - std::min(count, filled % this->size), last.size());
    return begun;
  }

  bool apply(window& begun, std::size_t own, auto& held, auto& notes, const turn& order, auto& sink) const {
    const std::size_t size = this->size;
    const std::size_t next = begun.empty() ? 0 : std::min(own, size - begun.size());
    const std::size_t end = order.ends_stream() ? own : own - ((own - next) % size);
    this->append(begun, held, 0, next);
    if (!begun.empty() && !sink(std::move(begun))) return false;
    const std::size_t count = next < end ? ((end - next - 1) / size) + 1 : 0;
    return emit_each(order, 0, count, sink, [&, next, end, size](auto& near, std::size_t i) NUMASTREAM_INLINE {
      const std::size_t first = next + (i * size);
      return this->emit_window(notes.current, held, first, std::min(size, end - first), near);
    });
  }
};

template <class E>
struct sliding_window_rule : window_rule<E> {
  static_assert(std::copy_constructible<kept_t<E>>,
                "numastream: window_sliding puts each element in several windows, so it must be copyable");
  using window_rule<E>::window_rule;

  using typename window_rule<E>::window;

  /// Returns the earlier elements that share a window with these, unless there is no window to make yet.
  window advance(std::size_t count, auto& last, bool ends_stream) {
    window& carry = this->carry;
    const std::size_t arriving = std::min(count, this->reach());
    window edge;
    this->total += count;
    if (this->total < this->size ? ends_stream : count > 0) {
      edge.swap(carry);
      const std::size_t staying = std::min(edge.size(), this->reach() - arriving);
      carry.reserve(2 * (staying + arriving));  // It is the next edge, which `apply` extends.
      std::copy(edge.end() - static_cast<std::ptrdiff_t>(staying), edge.end(), std::back_inserter(carry));
    }
    for (std::size_t index = last.size() - arriving; index < last.size(); ++index) {
      auto&& item = last[index];
      carry.emplace_back(std::as_const(item));
    }
    return edge;
  }

  bool apply(window& edge, std::size_t own, auto& held, auto& notes, const turn& order, auto& sink) const {
    if (edge.size() + own < this->size) {
      if (!order.ends_stream()) return true;
      // As in Java, a stream shorter than the window gives one window with everything.
      this->append(edge, held, 0, own);
      return edge.empty() || sink(std::move(edge));
    }
    if constexpr (window_rule<E>::plain) {
      return slide_over(edge, held, notes.current, order, sink);
    } else {  // A held element may be moved from only once.
      notes.items.clear();
      this->append(notes.items, held, 0, own);
      return slide_over(edge, notes.items, notes.current, order, sink);
    }
  }

  bool slide_over(window& edge, auto& items, window& current, const turn& order, auto& sink) const {
    const std::size_t size = this->size;
    const std::size_t in_edge = std::min(items.size(), this->reach());
    this->append(edge, items, 0, in_edge);
    for (std::size_t first = 0; first + size <= edge.size(); ++first) {
      if (!order.at().wanted() || !this->emit_window(current, edge, first, size, sink)) return false;
    }
    return emit_each(order, 0, items.size() - in_edge, sink, [&, size](auto& near, std::size_t i) NUMASTREAM_INLINE {
      return this->emit_window(current, items, i, size, near);
    });
  }
};

}  // namespace numastream::detail
