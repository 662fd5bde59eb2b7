#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/sources/flattening.hpp"

namespace numastream::detail {

/// The defaults of a fold that hands everything to another.
template <fold Downstream>
struct delegating_fold {
  using state = state_of<Downstream>;
  static constexpr bool exact = Downstream::exact;
  static constexpr bool shares_state = detail::shares_state<Downstream>;

  template <collector Collector>
  delegating_fold(Collector recipe) : downstream(std::move(recipe).operator Downstream()) {}

  void for_each_sharing([[maybe_unused]] state& own, [[maybe_unused]] const auto& visit) const {
    if constexpr (shares_state) downstream.for_each_sharing(own, visit);
  }
  [[nodiscard]] std::size_t smallest_block(std::size_t size, const run& owner) const {
    return smallest_block_for(downstream, size, owner);
  }
  [[nodiscard]] state start() const { return downstream.start(); }
  template <class T>
  NUMASTREAM_INLINE void add(auto& so_far, T&& item) const {
    downstream.add(so_far, std::forward<T>(item));
  }
  void merge(state& earlier, state&& later) const { downstream.merge(earlier, std::move(later)); }
  [[nodiscard]] auto finish(state&& total, const run& owner) const {
    return downstream.finish(std::move(total), owner);
  }

  Downstream downstream;
};

/// The same for one that hands on at most one element for each, so that the other's tally serves it too.
template <fold Downstream>
struct tallying_fold : delegating_fold<Downstream> {
  using delegating_fold<Downstream>::delegating_fold;
  using delegating_fold<Downstream>::merge;
  static constexpr bool has_adder = detail::has_adder<Downstream>;
  static constexpr bool tally_is_unbounded = requires { requires Downstream::tally_is_unbounded; };

  NUMASTREAM_INLINE bool with_adder(state_of<Downstream>& so_far, const auto& loop) const {
    return this->downstream.with_adder(so_far, loop);
  }
  [[nodiscard]] auto start_tally() const
    requires requires(const Downstream& other) { other.start_tally(); }
  {
    return this->downstream.start_tally();
  }
  template <class Tally>
    requires(!std::same_as<Tally, state_of<Downstream>>)
  NUMASTREAM_INLINE void merge(state_of<Downstream>& total, const Tally& tally) const {
    this->downstream.merge(total, tally);
  }
};

template <class E, class Function>
struct checked_mapping {
  static_assert(check_function<Function, typename E::reference>());
  using type = mapped<Function, E>;
};

template <class E, class Downstream, class Function>
struct mapping_fold : tallying_fold<fold_for<Downstream, typename checked_mapping<E, Function>::type>> {
  NUMASTREAM_INLINE void add(auto& so_far, typename E::reference item) const {
    this->downstream.add(so_far, detail::call(function, static_cast<typename E::reference>(item)));
  }

  Function function;
};

template <class E, class Downstream, class Function>
struct flat_mapping_fold : delegating_fold<fold_for<Downstream, typename flattening<Function, E>::output>> {
  using inner_reference = typename flattening<Function, E>::output::reference;

  void add(auto& so_far, typename E::reference item) const {
    auto&& inner = detail::call(function, static_cast<typename E::reference>(item));
    const auto add_one = [&](inner_reference each) {
      this->downstream.add(so_far, static_cast<inner_reference>(each));
      return true;
    };
    if constexpr (any_stream<decltype(inner)>) {
      inner.sequential().for_each(add_one);
    } else {
      using inner_element = typename flattening<Function, E>::inner_element;
      for (auto at = std::ranges::begin(inner); at != std::ranges::end(inner); ++at)
        yield_at<inner_element>(at, add_one);
    }
  }

  Function function;
};

template <class E, class Downstream, class Predicate>
struct filtering_fold : tallying_fold<fold_for<Downstream, E>> {
  static_assert(check_predicate<Predicate, E>());

  NUMASTREAM_INLINE void add(auto& so_far, typename E::reference item) const {
    if (detail::call(keeps, item)) this->downstream.add(so_far, static_cast<typename E::reference>(item));
  }

  Predicate keeps;
};

template <class E, class Downstream, class Finisher>
struct finishing_fold : tallying_fold<fold_for<Downstream, E>> {
  static_assert(check_finisher<Finisher, result_of<fold_for<Downstream, E>>>());

  [[nodiscard]] auto finish(state_of<fold_for<Downstream, E>>&& total, const run& owner) const {
    return detail::call(finisher, this->downstream.finish(std::move(total), owner));
  }

  Finisher finisher;
};

template <class E, class First, class Second, class Merger>
struct teeing_fold {
  // Only the second may take the element away.
  using first_fold = fold_for<First, element<const typename E::value&, typename E::views, E::storage>>;
  using second_fold = fold_for<Second, E>;
  struct state {
    static constexpr bool keeps_elements =
        detail::keeps_elements<state_of<first_fold>> || detail::keeps_elements<state_of<second_fold>>;

    state_of<first_fold> first;
    state_of<second_fold> second;
  };
  static constexpr bool exact = first_fold::exact && second_fold::exact;
  static constexpr bool shares_state = detail::shares_state<first_fold> || detail::shares_state<second_fold>;
  // The two results die when they have been merged.
  using results = std::pair<result_of<first_fold>, result_of<second_fold>>;
  using merged = std::decay_t<std::invoke_result_t<const Merger&, result_of<first_fold>, result_of<second_fold>>>;
  static_assert(
      check_safe_to_keep<merged, std::conditional_t<std::same_as<merged, results>, lasting, fleeting<results>>>());

  void for_each_sharing(state& both, const auto& visit) const {
    first.for_each_sharing(both.first, visit);
    second.for_each_sharing(both.second, visit);
  }
  [[nodiscard]] std::size_t smallest_block(std::size_t size, const run& owner) const {
    return std::max(first.smallest_block(size, owner), second.smallest_block(size, owner));
  }
  [[nodiscard]] state start() const { return {first.start(), second.start()}; }
  NUMASTREAM_INLINE void add(state& both, typename E::reference item) const {
    first.add(both.first, item);
    second.add(both.second, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const {
    first.merge(earlier.first, std::move(later.first));
    second.merge(earlier.second, std::move(later.second));
  }
  [[nodiscard]] auto finish(state&& both, const run& owner) const {
    return std::invoke(merger, first.finish(std::move(both.first), owner),
                       second.finish(std::move(both.second), owner));
  }

  delegating_fold<first_fold> first;
  delegating_fold<second_fold> second;
  Merger merger;
};

struct make_pair {
  template <class A, class B>
  std::pair<A, B> operator()(A first, B second) const {
    return {std::move(first), std::move(second)};
  }
};

}  // namespace numastream::detail
