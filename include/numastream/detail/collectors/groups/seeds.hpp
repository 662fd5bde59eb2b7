#pragma once

#include <utility>

#include "numastream/detail/collectors/adapters.hpp"
#include "numastream/detail/collectors/containers.hpp"
#include "numastream/detail/collectors/summing.hpp"

namespace numastream::detail {

/// A seed is what a fold needs of one element, so that a grouping can add it later. At worst it is a whole state.
template <class Fold>
struct seeding {
  using seed = state_of<Fold>;

  NUMASTREAM_INLINE static seed make(const Fold& fold, auto&& item) {
    seed alone = fold.start();
    fold.add(alone, std::forward<decltype(item)>(item));
    return alone;
  }
  NUMASTREAM_INLINE static void add(const Fold& fold, state_of<Fold>& state, seed&& later) {
    fold.merge(state, std::move(later));
  }
};

template <class E>
struct seeding<counting_fold<E>> {
  struct seed {};

  NUMASTREAM_INLINE static seed make(const auto& /*fold*/, auto&& /*item*/) noexcept { return {}; }
  NUMASTREAM_INLINE static void add(const auto& /*fold*/, std::size_t& count, seed /*later*/) noexcept { ++count; }
};

template <class E, class Function>
struct seeding<summing_fold<E, Function>> {
  using seed = typename summing_fold<E, Function>::number;

  NUMASTREAM_INLINE static seed make(const auto& fold, auto&& item) {
    return static_cast<seed>(detail::call(fold.function, item));
  }
  NUMASTREAM_INLINE static void add(const auto& /*fold*/, auto& total, seed later) { total.add(later); }
};

template <class E, class Choice>
  requires keeps_elements<state_of<container_fold<E, Choice>>>
struct seeding<container_fold<E, Choice>> {
  using seed = typename Choice::template of<E>::value_type;

  NUMASTREAM_INLINE static seed make(const auto& /*fold*/, auto&& item) {
    return detail::convert<seed>(std::forward<decltype(item)>(item));
  }
  NUMASTREAM_INLINE static void add(const auto& /*fold*/, auto& items, seed&& later) {
    items.last.push_back(std::move(later));
  }
};

/// The seeds of a fold that hands its states to another.
template <class Fold, class Inner = seeding<decltype(Fold::downstream)>>
struct delegated_seeding {
  using seed = typename Inner::seed;

  NUMASTREAM_INLINE static seed make(const Fold& fold, auto&& item) {
    return Inner::make(fold.downstream, std::forward<decltype(item)>(item));
  }
  NUMASTREAM_INLINE static void add(const Fold& fold, auto& state, seed&& later) {
    Inner::add(fold.downstream, state, std::move(later));
  }
};

template <class E, class Downstream, class Finisher>
struct seeding<finishing_fold<E, Downstream, Finisher>> : delegated_seeding<finishing_fold<E, Downstream, Finisher>> {};

template <class E, class Downstream, class Function>
struct seeding<mapping_fold<E, Downstream, Function>> : delegated_seeding<mapping_fold<E, Downstream, Function>> {
  NUMASTREAM_INLINE static auto make(const auto& fold, auto&& item) {
    return seeding::delegated_seeding::make(fold, detail::call(fold.function, std::forward<decltype(item)>(item)));
  }
};

}  // namespace numastream::detail
