#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/collectors/collector.hpp"

namespace numastream {
namespace detail {

/// A set or map. Each block fills its own, so memory follows the distinct keys and not the input.
template <class E, class Container>
struct keyed_container_fold {
  static constexpr bool exact = false;

  [[nodiscard]] static Container start() { return {}; }
  static void add(Container& items, typename E::reference item) {
    if constexpr (std::same_as<typename E::value, typename Container::value_type>) {
      items.insert(static_cast<typename E::reference>(item));  // Unlike emplace, it allocates nothing for a duplicate.
    } else {
      items.emplace(static_cast<typename E::reference>(item));
    }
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

/// Any other container. Long stretches are linked instead of appended, so merging moves no element twice.
template <class E, class Container>
struct sequence_fold {
  using stretch = std::vector<typename Container::value_type>;
  struct state {
    static constexpr bool keeps_elements = true;

    std::vector<stretch> earlier;
    stretch last;

    state() = default;
    state(state&&) noexcept = default;  // And no copy, which a vector of move-only elements would claim to have.
    state& operator=(state&&) noexcept = default;
    ~state() = default;

    void serialize(auto& archive) { archive(earlier, last); }
  };
  static constexpr bool exact = false;

  [[nodiscard]] static state start() { return {}; }
  static void add(state& items, typename E::reference item) {
    if (items.last.size() == 1) items.last.reserve(1 + (128 / sizeof(typename stretch::value_type)));
    items.last.emplace_back(static_cast<typename E::reference>(item));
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
    if constexpr (std::same_as<Container, stretch>) {
      if (items.earlier.empty()) return std::move(items.last);
    }
    items.earlier.push_back(std::move(items.last));
    Container result;
    if constexpr (requires { result.reserve(0); }) {
      std::size_t size = 0;
      for (const stretch& each : items.earlier) size += each.size();
      result.reserve(size);
    }
    for (stretch& each : items.earlier) append(result, each);
    return result;
  }

  template <class Target, class T>
  static void append(Target& target, std::vector<T>& items) {
    for (auto&& item : items) target.push_back(std::move(item));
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
  static_assert(check_safe_to_keep<typename Choice::template of<E>::value_type, derived_views<E>>());
  explicit container_fold(Choice /*choice*/) {}
};

template <class E, class... Texts>
struct joining_fold {
  static_assert(std::convertible_to<typename E::reference, std::string_view> || std::same_as<typename E::value, char>,
                "numastream: joining takes strings or characters. Map the elements first, as with std::to_string");
  using state = std::optional<std::string>;
  static constexpr bool exact = false;

  [[nodiscard]] static state start() { return {}; }
  void add(state& text, const auto& item) const { (text ? * text += delimiter : text.emplace()) += item; }
  void merge(state& earlier, state&& later) const {
    if (!earlier) {
      earlier = std::move(later);
    } else if (later) {
      add(earlier, *later);
    }
  }
  [[nodiscard]] std::string finish(state&& text, const run& /*owner*/) const {
    return prefix + std::move(text).value_or("") + suffix;
  }

  std::string delimiter;
  std::string prefix;
  std::string suffix;
};

}  // namespace detail

/// The elements in a `Container`, such as `to<std::set<int>>()`, added in encounter order.
template <std::default_initializable Container>
auto to() {
  return detail::make_recipe<detail::container_fold>(detail::named_container<Container>());
}

/// The same, with the element type deduced: `to<std::set>()`, or `to<std::map>()` for pairs.
template <template <class...> class Container>
auto to() {
  return detail::make_recipe<detail::container_fold>(detail::deduced_container<Container>());
}

/// The strings or characters in one `std::string`, with `delimiter` between them.
inline auto joining(std::string_view delimiter = {}, std::string_view prefix = {}, std::string_view suffix = {}) {
  return detail::make_recipe<detail::joining_fold>(std::string(delimiter), std::string(prefix), std::string(suffix));
}

}  // namespace numastream
