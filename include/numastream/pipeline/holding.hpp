#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/exec/block.hpp"
#include "numastream/pipeline/element.hpp"

namespace numastream::detail {

/// How elements can wait for a later sink call without anything they point to dying.
enum class hold : std::uint8_t {
  by_pointer,
  by_value,
  as_text,     ///< The characters of string views, end to end.
  as_owned,    ///< Converted to the kept type, and back.
  not_at_all,  ///< Each must be handed on before its own sink call returns.
};

template <class E>
consteval hold hold_by_copy() {
  using value = typename E::value;
  using owned = kept_as_t<value, true>;
  if constexpr (!std::constructible_from<value, typename E::reference> || !std::move_constructible<value>) {
    return hold::not_at_all;
  } else if constexpr (E::views == lifetime::lasting) {
    return hold::by_value;
  } else if constexpr (std::same_as<value, std::string_view>) {
    return hold::as_text;
  } else if constexpr (is_self_contained<value>()) {
    return hold::by_value;
  } else if constexpr (is_self_contained<owned>() && std::constructible_from<owned, typename E::reference> &&
                       std::constructible_from<value, const owned&>) {
    return hold::as_owned;
  } else {
    return hold::not_at_all;
  }
}

template <class E>
consteval hold best_hold() {
  if constexpr (E::stable) {
    return hold::by_pointer;
  } else if constexpr (std::same_as<typename E::reference, typename E::value&>) {
    return hold::not_at_all;  // An update in place would go to the copy.
  } else {
    return hold_by_copy<E>();
  }
}

/// What a string or container holds beyond its own size. Other types do not show it.
template <class T>
NUMASTREAM_INLINE inline std::size_t heap_bytes_of(const T& item) noexcept {
  if constexpr (requires {
                  typename T::allocator_type;
                  item.size();
                }) {
    return item.size() * sizeof(typename T::value_type);
  } else if constexpr (requires {
                         typename T::first_type;
                         item.second;
                       }) {
    return heap_bytes_of(item.first) + heap_bytes_of(item.second);
  } else {
    return 0;
  }
}

/// Elements that a worker holds back for a moment. It keeps its capacity, so a run allocates it once per seat.
template <class E, hold How = best_hold<E>()>
class holding {
  using reference = typename E::reference;
  using value = typename E::value;
  static constexpr bool pointers = How == hold::by_pointer || How == hold::not_at_all;

  struct flag {  // Not a bool, which std::vector would pack.
    bool set;
  };
  using copy = std::conditional_t<How == hold::as_owned, kept_as_t<value, true>, value>;
  using item = std::conditional_t<pointers, std::remove_reference_t<reference>*,
                                  std::conditional_t<std::same_as<copy, bool>, flag, copy>>;

 public:
  static constexpr std::size_t item_size = sizeof(item);

  void add(reference added) {
    if constexpr (pointers) {
      items_.push_back(std::addressof(added));
    } else if constexpr (std::same_as<item, flag>) {
      items_.push_back({added});
    } else {
      heap_bytes_ += heap_bytes_of(items_.emplace_back(static_cast<reference>(added)));
    }
  }

  /// Gives what converts to the element's reference, for use within the full expression.
  decltype(auto) operator[](std::size_t index) {
    if constexpr (pointers) {
      return static_cast<reference>(*items_[index]);
    } else if constexpr (std::same_as<item, flag>) {
      return static_cast<reference>(items_[index].set);
    } else if constexpr (How == hold::as_owned) {
      return value(std::as_const(items_[index]));
    } else {
      return static_cast<reference>(items_[index]);
    }
  }

  [[nodiscard]] std::span<const value> values() const noexcept { return items_; }
  [[nodiscard]] std::size_t size() const noexcept { return items_.size(); }
  [[nodiscard]] bool full() const noexcept {
    return How == hold::not_at_all || (items_.size() * item_size) + heap_bytes_ >= std::size_t{2} << 20U;
  }
  void clear() noexcept {
    items_.clear();
    heap_bytes_ = 0;
  }

 private:
  std::vector<item> items_;
  std::size_t heap_bytes_ = 0;
};

template <class E>
class holding<E, hold::as_text> {
 public:
  static constexpr std::size_t item_size = sizeof(std::size_t);

  void add(std::string_view added) {
    text_.append(added);
    ends_.push_back(text_.size());
  }

  std::string_view operator[](std::size_t index) const noexcept {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return {text_.data() + start, ends_[index] - start};
  }

  [[nodiscard]] std::span<const std::string_view> values() {
    views_.resize(size());
    for (std::size_t i = 0; i < size(); ++i) views_[i] = (*this)[i];
    return views_;
  }
  [[nodiscard]] std::size_t size() const noexcept { return ends_.size(); }
  [[nodiscard]] bool full() const noexcept { return text_.size() + (size() * item_size) >= std::size_t{4} << 20U; }
  void clear() noexcept {
    text_.clear();
    ends_.clear();
  }

 private:
  std::string text_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> views_;
};

/// Why held elements are being handed on.
enum class flush : std::uint8_t {
  midway,  ///< More of this block may follow.
  block_end,
  stream_end,
  failure,  ///< Upstream threw after these elements.
};

/// Runs `fill(upstream_at, flush_now)`, which pushes upstream into a buffer, and `drain(flush)`, which empties it.
/// What upstream yielded before it threw is drained first: if that cuts the stream, the exception is dropped.
template <class Fill, class Drain>
bool fill_and_drain(const block& at, Fill&& fill, Drain&& drain) {
  bool downstream_open = true;
  const auto flush_now = [&] {
    downstream_open = false;  // It stays so if drain throws.
    return downstream_open = drain(flush::midway);
  };
  const checkpoint here{flush_now, at.checkpoints};
  block upstream_at = at;
  upstream_at.checkpoints = &here;
  bool more = false;
  try {
    more = fill(std::as_const(upstream_at), flush_now);
  } catch (...) {
    if (downstream_open && !drain(flush::failure)) return false;
    throw;
  }
  return downstream_open && drain(more && !at.last ? flush::block_end : flush::stream_end) && more;
}

}  // namespace numastream::detail
