#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/memory/room_watch.hpp"
#include "numastream/detail/types/convert.hpp"

namespace numastream::detail {

/// For a fold whose every block allocates, and has its elements moved again by a merge.
struct few_blocks {
  [[nodiscard]] static std::size_t smallest_block(std::size_t size, const run& /*owner*/) noexcept {
    return std::min<std::size_t>(size / 64, 16384);
  }
};

/// A sorted set in which equal keys cannot be told apart, so that the order of insertion does not show.
template <class Container, class Key = typename Container::value_type>
concept forgets_order = std::same_as<typename Container::key_compare, std::less<Key>> &&
                        (std::integral<Key> || std::same_as<Key, std::string>);

/// What a view will take once it is kept as a string.
template <class T>
std::size_t text_bytes_of([[maybe_unused]] const T& item) noexcept {
  if constexpr (std::same_as<T, std::string_view>) return item.size();
  return 0;
}

/// A set or map. Each block or worker fills its own, so memory follows the distinct keys and not the input.
template <class E, class Container>
struct keyed_container_fold : few_blocks {
  using value = typename Container::value_type;
  static constexpr bool exact = forgets_order<Container>;

  [[nodiscard]] static Container start() { return {}; }
  static void add(Container& items, typename E::reference item) {
    if constexpr (!std::same_as<typename E::value, value>) detail::require_representable<value>(item);
    keep(items, static_cast<typename E::reference>(item));
  }
  template <class Item>
  static void keep(Container& items, Item&& item) {
    constexpr std::size_t node_bytes = allocated_bytes(sizeof(value) + 32);
    const std::size_t before = items.size();
    const std::size_t owned = detail::heap_bytes<false, true>(item) + text_bytes_of(item);
    if constexpr (std::same_as<std::remove_cvref_t<Item>, value>) {
      items.insert(std::forward<Item>(item));  // Unlike emplace, it allocates nothing for a duplicate.
    } else {
      items.emplace(std::forward<Item>(item));
    }
    if (items.size() > before) note_kept(node_bytes + owned);
  }
  static void merge(Container& earlier, Container&& later) {
    if constexpr (requires { earlier.merge(later); }) {
      earlier.merge(later);
    } else {
      earlier.insert(later.begin(), later.end());
    }
  }
  [[nodiscard]] static Container finish(Container&& items, const run& /*owner*/) { return std::move(items); }
};

/// Any other container. Long chunks are linked instead of appended, so merging moves no element twice.
template <class E, class Container>
struct sequence_fold : few_blocks {
  using chunk = std::vector<typename Container::value_type>;
  struct state {
    static constexpr bool keeps_elements = true;

    std::vector<chunk> earlier;
    chunk last;

    state() = default;
    state(state&&) noexcept = default;  // And no copy, which a vector of move-only elements would claim to have.
    state& operator=(state&&) noexcept = default;
    ~state() = default;

    void serialize(auto& archive) { archive(earlier, last); }
  };
  static constexpr bool exact = false;

  [[nodiscard]] static state start() { return {}; }
  static void add(state& items, typename E::reference item) {
    detail::require_representable<typename Container::value_type>(item);
    keep(items, static_cast<typename E::reference>(item));
  }
  template <class Item>
  NUMASTREAM_INLINE static void keep(state& items, Item&& item) {
    if (items.last.size() == items.last.capacity()) [[unlikely]]
      grow(items);
    items.last.emplace_back(std::forward<Item>(item));
    if constexpr (!std::is_trivially_destructible_v<typename chunk::value_type>)
      detail::note_owned_by(items.last.back());
  }
  // A chunk stops doubling, so that no step takes much memory unseen.
  [[gnu::noinline]] static void grow(state& items) {
    constexpr std::size_t item_size = sizeof(typename chunk::value_type);
    constexpr std::size_t longest = (std::size_t{1} << 20U) / item_size;
    std::size_t capacity = items.last.empty() ? 1 : std::max(2 * items.last.size(), 1 + (128 / item_size));
    if (items.last.size() > longest / 2) {
      items.earlier.push_back(std::exchange(items.last, {}));
      capacity = longest + 1;
    }
    note_kept((capacity - items.last.size()) * item_size);
    items.last.reserve(capacity);
  }
  static void merge(state& items, state&& later) {
    if (later.earlier.empty() && later.last.size() < 64) {
      append(items.last, later.last);
      return;
    }
    items.earlier.push_back(std::exchange(items.last, std::move(later.last)));
    append(items.earlier, later.earlier);
  }
  [[nodiscard]] static Container finish(state&& items, const run& /*owner*/) {
    if constexpr (std::same_as<Container, chunk>) {
      if (items.earlier.empty()) return std::move(items.last);
    }
    items.earlier.push_back(std::move(items.last));
    Container result;
    if constexpr (requires { result.reserve(0); }) {
      std::size_t size = 0;
      for (const chunk& each : items.earlier) size += each.size();
      require_room(size * sizeof(typename Container::value_type), "a container of a stream's elements");
      result.reserve(size);
      if constexpr (requires { result.data(); }) advise_huge_pages(result.data(), size * sizeof(*result.data()));
    }
    for (chunk& each : items.earlier) {
      if constexpr (!requires { result.reserve(0); })
        note_kept(each.size() * (sizeof(typename chunk::value_type) + 32));
      append(result, each);
      each = chunk();  // The result can grow into its memory.
    }
    return result;
  }

  template <class Target, class T>
  static void append(Target& target, std::vector<T>& items) {
    if constexpr (plain_value<T> && requires { target.insert(target.end(), items.begin(), items.end()); }) {
      target.insert(target.end(), items.begin(), items.end());
    } else {
      for (auto&& item : items) target.push_back(std::move(item));
    }
  }
};

template <class Container>
struct named_container {
  template <class E>
  using of = Container;
};

template <template <class...> class Container>
struct deduced_container {
  template <class E>
  static auto deduce() {
    if constexpr (requires { typename Container<kept_t<E>>; }) {
      return std::type_identity<Container<kept_t<E>>>();
    } else {  // A map, of pairs.
      return std::type_identity<Container<typename kept_t<E>::first_type, typename kept_t<E>::second_type>>();
    }
  }
  template <class E>
  using of = typename decltype(deduce<E>())::type;
};

template <class E, class Choice, class Container = typename Choice::template of<E>>
using container_fold_base = std::conditional_t<requires { typename Container::key_type; },
                                               keyed_container_fold<E, Container>, sequence_fold<E, Container>>;

template <class E, class Choice>
struct container_fold : container_fold_base<E, Choice> {
  using item = typename Choice::template of<E>::value_type;
  static_assert(check_safe_to_keep<item, converted_views<E, item>>());
  explicit container_fold(Choice /*choice*/) {}
};

template <class E, class... Texts>
struct joining_fold {
  static_assert(std::convertible_to<typename E::reference, std::string_view> || std::same_as<typename E::value, char>,
                "numastream: joining takes strings or characters. Map the elements first, as with std::to_string");
  /// Long chunks are linked instead of appended, so merging copies no character twice.
  struct state {
    std::vector<std::string> earlier;
    std::optional<std::string> last;
  };
  static constexpr bool exact = false;
  static constexpr std::size_t longest_chunk = std::size_t{1} << 20U;

  [[nodiscard]] static state start() { return {}; }
  void add(state& text, const auto& item) const {
    if (!text.last) {
      text.last.emplace();
    } else if (text.last->size() >= longest_chunk) {
      text.earlier.emplace_back().swap(*text.last);
    } else if (!delimiter.empty()) {
      *text.last += delimiter;
    }
    const std::size_t before = text.last->size();
    *text.last += item;
    note_kept(text.last->size() - before + delimiter.size());
  }
  void merge(state& text, state&& later) const {
    if (!later.last) return;
    if (!text.last) {
      text = std::move(later);
    } else if (later.earlier.empty() && later.last->size() < 1024) {
      add(text, *later.last);
    } else {
      text.earlier.push_back(std::exchange(*text.last, std::move(*later.last)));
      std::ranges::move(later.earlier, std::back_inserter(text.earlier));
    }
  }
  [[nodiscard]] std::string finish(state&& text, const run& /*owner*/) const {
    if (text.earlier.empty() && prefix.empty()) return std::move(text.last).value_or("") + suffix;
    std::size_t size = prefix.size() + (text.last ? text.last->size() : 0) + suffix.size();
    for (const std::string& chunk : text.earlier) size += chunk.size() + delimiter.size();
    require_room(size, "joining");
    std::string whole;
    whole.reserve(size);
    advise_huge_pages(whole.data(), size);
    whole += prefix;
    for (const std::string& chunk : text.earlier) whole.append(chunk).append(delimiter);
    if (text.last) whole += *text.last;
    whole += suffix;
    return whole;
  }

  std::string delimiter;
  std::string prefix;
  std::string suffix;
};

}  // namespace numastream::detail
