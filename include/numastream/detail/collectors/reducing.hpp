#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/collectors/totals.hpp"
#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/pipeline/update.hpp"

namespace numastream::detail {

struct no_identity {};

template <class E, class Identity>
struct reduced {
  // reduce(0, plus) over doubles or 64-bit integers must not narrow them to int.
  using type = std::conditional_t<std::is_arithmetic_v<Identity> && std::is_arithmetic_v<typename E::value>,
                                  std::common_type<Identity, typename E::value>,
                                  kept_as<Identity, !lasts<derived_views<E>>>>::type;
};
template <class E>
struct reduced<E, no_identity> {
  using type = kept_t<E>;
};
template <class E>
struct reduced<E, const char*> {
  using type = std::string;
};

template <class Total, class Number>
concept is_narrower_than = may_change_value<Number, Total> && sizeof(Total) >= sizeof(int) &&
                           std::same_as<std::common_type_t<Total, Number>, Number>;

/// The result of a three-argument `reduce`: the identity's type, or a wider number if accumulating needs one.
template <class E, class Identity, class Accumulate>
consteval auto accumulated() {
  if constexpr (!std::is_arithmetic_v<Identity>) {
    return std::type_identity<typename reduced<E, Identity>::type>();
  } else if constexpr (is_narrower_than<Identity, typename E::value> &&
                       has_untyped_accumulator<Accumulate, Identity, typename E::reference>) {
    return accumulated<E, typename E::value, Accumulate>();
  } else if constexpr (requires(const Accumulate& f, typename E::reference item) {
                         requires std::is_arithmetic_v<decltype(f(Identity(), item))>;
                         requires sizeof(Identity) >= sizeof(int);
                       }) {
    return std::common_type<Identity, std::invoke_result_t<const Accumulate&, Identity, typename E::reference&>>();
  } else {
    return std::type_identity<Identity>();
  }
}

/// Throws `error` for a number that every block would add to the result anew.
template <class T, class Combine>
void require_neutral(T identity, const Combine& combine) {
  static_assert(check_update<Combine, T, T&&>());
  T twice = identity;
  detail::update(combine, twice, T(identity));
  if (!detail::same_key(twice, identity)) {
    throw error("every block of a three-argument reduce starts from the identity, but " + std::to_string(identity) +
                " is not neutral: start from a number that is, and combine this one with the result");
  }
}

// The identity joins in once, at the end, so a first argument that is no true identity still gives a loop's answer.
template <class E, class Identity, class Operation>
struct reducing_fold {
  using value = typename reduced<E, Identity>::type;
  using state = std::optional<value>;
  static_assert(check_safe_to_keep<value, converted_views<E, value>>());
  static_assert(std::constructible_from<value, typename E::reference>,
                "numastream: reduce(identity, op) needs elements of the identity's type. Map them to it first, or use "
                "reduce(identity, accumulate, combine)");
  static_assert(check_update<Operation, value, value&&>());
  static constexpr bool exact = false;

  [[nodiscard]] state start() const { return {}; }
  NUMASTREAM_INLINE void add(state& so_far, typename E::reference item) const {
    if (!so_far) [[unlikely]] {
      so_far.emplace(static_cast<typename E::reference>(item));
    } else {
      combine(*so_far, static_cast<typename E::reference>(item));
    }
  }
  NUMASTREAM_INLINE void add_to_value(value& so_far, typename E::reference item) const
    requires std::is_arithmetic_v<value>
  {
    combine(so_far, static_cast<typename E::reference>(item));
  }
  NUMASTREAM_INLINE void combine(value& so_far, typename E::reference item) const {
    if constexpr (std::same_as<value, typename E::value>) {
      detail::update(operation, so_far, static_cast<typename E::reference>(item));
    } else {
      detail::update(operation, so_far, static_cast<value>(static_cast<typename E::reference>(item)));
    }
  }
  void merge(state& earlier, state&& later) const {
    if (earlier && later) {
      detail::update(operation, *earlier, std::move(*later));
    } else if (later) {
      earlier.emplace(std::move(*later));
    }
  }
  [[nodiscard]] auto finish(state&& total, const run& /*owner*/) const {
    if constexpr (std::same_as<Identity, no_identity>) {
      return std::move(total);
    } else {
      auto result = static_cast<value>(identity);
      if (total) detail::update(operation, result, std::move(*total));
      return result;
    }
  }

  Identity identity;
  Operation operation;
};

/// Integers are added exactly, so that only a signed total which does not fit is an error.
template <class E, class Identity, class Operation>
  requires integer_addition<Operation, typename reduced<E, Identity>::type, typename E::value>
struct reducing_fold<E, Identity, Operation> {
  using value = typename reduced<E, Identity>::type;
  using number = typename E::value;
  using state = counted<integer_total<number>>;
  static constexpr bool exact = true;
  static constexpr bool checked = checked_addition<Operation, value, number>;

  [[nodiscard]] static state start() noexcept { return {}; }
  [[nodiscard]] static counted<integer_tally<number, !checked>> start_tally() noexcept { return {}; }
  NUMASTREAM_INLINE static void add(auto& so_far, number item) noexcept { so_far.add(item); }
  static void merge(state& earlier, const auto& later) noexcept { earlier.merge(later); }
  [[nodiscard]] auto finish(const state& all, const run& /*owner*/) const {
    if constexpr (std::same_as<Identity, no_identity>) {
      return all.count == 0 ? std::nullopt : std::optional(narrowed<value, checked>(all.total.exact()));
    } else {
      return narrowed<value, checked>(all.total.exact() + identity);
    }
  }

  Identity identity;
  Operation operation;
};

}  // namespace numastream::detail
