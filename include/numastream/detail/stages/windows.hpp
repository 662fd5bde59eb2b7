#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/error.hpp"

// Only the elements at a block's edge are handed over in turn. The windows are built in parallel.
namespace numastream::detail {

template <class E>
struct window_rule : gate_rule<E> {
  using window = std::vector<kept_t<E>>;
  using output = element<window&&>;
  static constexpr shape shape_after(shape upstream) { return upstream.expanded(); }

  // A window that the sink does not take away is filled again.
  struct scratch {
    window current;
    window edge;  // The last elements of earlier blocks, and the first of this one.
    window items;
  };

  explicit window_rule(std::size_t window_size) : size(window_size) {
    if (size == 0) throw error("a window must hold at least 1 element, not 0");
  }
  // The carry is empty until a run, and may be of move-only elements.
  window_rule(const window_rule& other) noexcept : size(other.size) {}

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

  bool drain(auto& held, auto& notes, const turn& order, auto& sink) {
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

  bool drain(auto& held, auto& notes, const turn& order, auto& sink) {
    if constexpr (window_rule<E>::plain) {
      return slide_over(held, notes, order, sink);
    } else {  // A held element may be read only once.
      notes.items.clear();
      this->append(notes.items, held, 0, held.size());
      return slide_over(notes.items, notes, order, sink);
    }
  }

  bool slide_over(auto& items, auto& notes, const turn& order, auto& sink) {
    const std::size_t size = this->size;
    if (!order.enter()) return false;
    const bool too_few = (seen += items.size()) < size;
    const std::size_t carried = std::min(items.size(), size - 1);
    auto& edge = notes.edge;
    edge.clear();
    if (!too_few || order.ends_stream()) move_carry_to(edge, carried);
    this->append(this->carry, items, items.size() - carried, items.size());
    order.leave();

    if (too_few && !order.ends_stream()) return true;
    this->append(edge, items, 0, carried);
    // As in Java, a stream shorter than the window gives one window with everything.
    if (too_few) return edge.empty() || sink(std::move(edge));
    for (std::size_t first = 0; first + size <= edge.size(); ++first) {
      if (!order.at().wanted() || !this->emit_window(notes.current, edge, first, size, sink)) return false;
    }
    return emit_each(order, 0, items.size() - carried, sink, [&, size](auto& near, std::size_t i) NUMASTREAM_INLINE {
      return this->emit_window(notes.current, items, i, size, near);
    });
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
