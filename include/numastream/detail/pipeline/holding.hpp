#pragma once

#include <bit>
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

#include "numastream/detail/memory/heap_bytes.hpp"
#include "numastream/detail/pipeline/element.hpp"
#include "numastream/detail/schedule/block.hpp"

namespace numastream::detail {

/// How elements can wait for a later sink call without anything they point to dying.
enum class hold : std::uint8_t {
  by_pointer,
  by_value,
  as_text,     ///< The characters of string views, end to end.
  as_owned,    ///< Converted to the kept type, and back.
  not_at_all,  ///< Each must be handed on before its own sink call returns.
  in_place,    ///< They are neighbours in their source, so it is enough to count them.
};

template <class E>
consteval hold hold_by_copy() {
  using value = typename E::value;
  using owned = kept_as_t<value, true>;
  if constexpr (!std::constructible_from<value, typename E::reference> || !std::move_constructible<value>) {
    return hold::not_at_all;
  } else if constexpr (lasts<typename E::views>) {
    return hold::by_value;
  } else if constexpr (std::same_as<value, std::string_view>) {
    return hold::as_text;
  } else if constexpr (std::same_as<owned, kept_as_t<value, false>> && !may_dangle<value, typename E::views>) {
    return hold::by_value;
  } else if constexpr (!may_dangle<owned, typename E::views> && std::constructible_from<owned, typename E::reference> &&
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

/// Adds to a holding that has made room. Its cursor stays in a register until it goes out of scope.
template <class Held, class Item>
class appender {
 public:
  NUMASTREAM_INLINE appender(Held& held, Item* next) noexcept : held_(held), next_(next) {}
  appender(const appender&) = delete;
  appender& operator=(const appender&) = delete;
  NUMASTREAM_INLINE ~appender() {
    if (next_ != nullptr) held_.end_at(next_);
  }

  template <class T>
  NUMASTREAM_INLINE void add(T&& added) {
    Held::put(next_, std::forward<T>(added));
    ++next_;
  }

  /// Returns `look()`, which sees all that was added and may clear it, and then makes room for `count` more.
  template <class Look>
  NUMASTREAM_INLINE bool renew(std::size_t count, const Look& look) {
    held_.end_at(std::exchange(next_, nullptr));
    const bool more = look();
    next_ = held_.room_for(count);
    return more;
  }

 private:
  Held& held_;
  Item* next_;
};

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
  // Then the vector is mere storage, and stays as long as it ever was.
  static constexpr bool plain = plain_value<item> && sizeof(item) <= 64;

 public:
  static constexpr std::size_t item_size = sizeof(item);
  static constexpr bool appends = plain && How != hold::not_at_all;

  NUMASTREAM_INLINE void add(reference added) {
    if constexpr (plain) {
      append(1).add(static_cast<reference>(added));
    } else {
      heap_bytes_ += detail::heap_bytes<false>(items_.emplace_back(static_cast<reference>(added)));
      ++size_;
    }
  }

  /// Makes room for up to `count` more.
  NUMASTREAM_INLINE appender<holding, item> append(std::size_t count) { return {*this, room_for(count)}; }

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

  [[nodiscard]] std::span<const value> values() const noexcept { return {items_.data(), size_}; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool full() const noexcept {
    return How == hold::not_at_all || (size_ * item_size) + (plain ? 0 : heap_bytes_) >= std::size_t{2} << 20U;
  }
  void clear() noexcept {
    if constexpr (!plain) items_.clear();
    size_ = 0;
    heap_bytes_ = 0;
  }

 private:
  friend class appender<holding, item>;

  NUMASTREAM_INLINE static void put(item* place, reference added) {
    if constexpr (pointers) {
      *place = std::addressof(added);
    } else if constexpr (std::same_as<item, flag>) {
      place->set = added;
    } else {
      *place = item(static_cast<reference>(added));
    }
  }
  NUMASTREAM_INLINE void end_at(const item* end) noexcept { size_ = static_cast<std::size_t>(end - items_.data()); }
  NUMASTREAM_INLINE item* room_for(std::size_t count) {
    if (size_ + count > items_.size()) [[unlikely]]
      grow(size_ + count);
    return items_.data() + size_;
  }
  [[gnu::noinline]] void grow(std::size_t size) { items_.resize(std::bit_ceil(size)); }

  std::vector<item> items_;
  std::size_t size_ = 0;
  std::size_t heap_bytes_ = 0;
};

template <class E>
class holding<E, hold::in_place> {
  using reference = typename E::reference;
  using item = std::remove_reference_t<reference>;

 public:
  static constexpr std::size_t item_size = sizeof(item*);
  static constexpr bool appends = true;

  /// Says where the next element lies. Those after it must follow without a gap.
  void start_at(const item* first) noexcept { first_ = end_ = const_cast<item*>(first); }
  void add(reference /*added*/) noexcept { ++end_; }
  NUMASTREAM_INLINE appender<holding, item> append(std::size_t /*count*/) noexcept { return {*this, end_}; }

  reference operator[](std::size_t index) const noexcept { return static_cast<reference>(first_[index]); }

  [[nodiscard]] std::span<const item> values() const noexcept { return {first_, end_}; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - first_); }
  [[nodiscard]] static bool full() noexcept { return false; }
  void clear() noexcept { first_ = end_; }

 private:
  friend class appender<holding, item>;

  NUMASTREAM_INLINE static void put(item* /*place*/, reference /*added*/) noexcept {}
  NUMASTREAM_INLINE void end_at(item* end) noexcept { end_ = end; }

  item* first_ = nullptr;
  item* end_ = nullptr;
};

template <class E>
class holding<E, hold::as_text> {
 public:
  static constexpr std::size_t item_size = sizeof(std::size_t);
  static constexpr bool appends = false;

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
