#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/adapters.hpp"
#include "numastream/detail/collectors/containers.hpp"
#include "numastream/detail/collectors/reducing.hpp"
#include "numastream/detail/collectors/statistics.hpp"
#include "numastream/detail/collectors/summing.hpp"
#include "numastream/detail/memory/codec.hpp"

namespace numastream::detail {

/// A fold's `add` in two halves, with an exchange between them: `value_of(fold, element)` is what the fold needs of an
/// element, and `add(fold, state, value)` adds that. Where `value` is `void`, a state of one element is sent instead.
template <class Fold>
struct deferred_add {
  using value = void;
};

template <class Fold>
concept defers_add = !std::is_void_v<typename deferred_add<Fold>::value>;

template <class E>
struct deferred_add<counting_fold<E>> {
  struct value {};

  NUMASTREAM_INLINE static value value_of(const auto& /*fold*/, auto&& /*item*/) noexcept { return {}; }
  NUMASTREAM_INLINE static void add(const auto& /*fold*/, std::size_t& count, value /*later*/) noexcept { ++count; }
};

template <class Number>
struct deferred_number {
  using value = Number;

  NUMASTREAM_INLINE static value value_of(const auto& fold, auto&& item) {
    return static_cast<value>(detail::call(fold.function, item));
  }
  NUMASTREAM_INLINE static void add(const auto& /*fold*/, auto& total, value later) { total.add(later); }
};

template <class E, class Function>
struct deferred_add<summing_fold<E, Function>> : deferred_number<typename measured_by<E, Function>::addend> {};
template <class E, class Function>
struct deferred_add<averaging_fold<E, Function>> : deferred_number<typename measured_by<E, Function>::addend> {};
template <class E, class Function>
struct deferred_add<summarizing_fold<E, Function>> : deferred_number<typename measured_by<E, Function>::number> {};

template <class E, class Choice>
  requires std::move_constructible<typename container_fold<E, Choice>::item>
struct deferred_add<container_fold<E, Choice>> {
  using value = typename container_fold<E, Choice>::item;

  NUMASTREAM_INLINE static value value_of(const auto& /*fold*/, auto&& item) {
    return detail::convert<value>(std::forward<decltype(item)>(item));
  }
  NUMASTREAM_INLINE static void add(const auto& fold, auto& items, value&& later) {
    fold.keep(items, std::move(later));
  }
};

template <class E, class Identity, class Operation>
  requires std::same_as<state_of<reducing_fold<E, Identity, Operation>>, std::optional<typename E::value>> &&
           std::is_trivially_copy_constructible_v<typename E::value>
struct deferred_add<reducing_fold<E, Identity, Operation>> {
  using value = typename E::value;

  NUMASTREAM_INLINE static value value_of(const auto& /*fold*/, const value& item) noexcept { return item; }
  NUMASTREAM_INLINE static void add(const auto& fold, std::optional<value>& so_far, value&& later) {
    fold.merge(so_far, std::optional<value>(std::in_place, later));
  }
};

/// For a fold that hands its states to another.
template <class Fold, class Inner = deferred_add<decltype(Fold::downstream)>>
struct deferred_downstream {
  using value = typename Inner::value;

  NUMASTREAM_INLINE static auto value_of(const Fold& fold, auto&& item) {
    return Inner::value_of(fold.downstream, std::forward<decltype(item)>(item));
  }
  NUMASTREAM_INLINE static void add(const Fold& fold, auto& state, auto&& later) {
    Inner::add(fold.downstream, state, std::forward<decltype(later)>(later));
  }
};

template <class E, class Downstream, class Finisher>
struct deferred_add<finishing_fold<E, Downstream, Finisher>>
    : deferred_downstream<finishing_fold<E, Downstream, Finisher>> {};

template <class E, class Downstream, class Function>
struct deferred_add<mapping_fold<E, Downstream, Function>>
    : deferred_downstream<mapping_fold<E, Downstream, Function>> {
  NUMASTREAM_INLINE static auto value_of(const auto& fold, auto&& item) {
    return deferred_add::deferred_downstream::value_of(fold,
                                                       detail::call(fold.function, std::forward<decltype(item)>(item)));
  }
};

template <class E, class First, class Second, class Merger>
  requires defers_add<typename teeing_fold<E, First, Second, Merger>::first_fold> &&
           defers_add<typename teeing_fold<E, First, Second, Merger>::second_fold>
struct deferred_add<teeing_fold<E, First, Second, Merger>> {
  using first = deferred_add<typename teeing_fold<E, First, Second, Merger>::first_fold>;
  using second = deferred_add<typename teeing_fold<E, First, Second, Merger>::second_fold>;
  using value = keyed<typename first::value, typename second::value>;

  NUMASTREAM_INLINE static value value_of(const auto& fold, auto&& item) {
    return {first::value_of(fold.first.downstream, std::as_const(item)),
            second::value_of(fold.second.downstream, std::forward<decltype(item)>(item))};
  }
  NUMASTREAM_INLINE static void add(const auto& fold, auto& both, value&& later) {
    first::add(fold.first.downstream, both.first, std::move(later.key));
    second::add(fold.second.downstream, both.second, std::move(later.value));
  }
};

}  // namespace numastream::detail
