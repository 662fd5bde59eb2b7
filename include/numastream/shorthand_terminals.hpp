#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "numastream/collectors.hpp"

namespace numastream {

/// The terminals that are short for `collect`, `find_first` and `any_match`. `stream` inherits them.
template <class Stream, class E>
class shorthand_terminals {
 public:
  /// Java's three-argument form: short for `collect(make_collector(start, add, merge))`.
  template <std::invocable Start, callback Add, callback Merge>
  auto collect(Start start, Add add, Merge merge) {
    return self().collect(make_collector(std::move(start), std::move(add), std::move(merge)));
  }

  /// See `reducing`.
  template <callback Operation>
  [[nodiscard]] auto reduce(Operation operation) {
    return self().collect(reducing(std::move(operation)));
  }
  /// See `reducing`.
  template <std::copy_constructible T, callback Operation>
  [[nodiscard]] auto reduce(T identity, Operation operation) {
    return self().collect(reducing(std::move(identity), std::move(operation)));
  }
  /// Each block folds its elements into a copy of `identity`, which is neutral, and `combine` joins those.
  template <std::copy_constructible T, callback Accumulate, callback Combine>
  [[nodiscard]] auto reduce(T identity, Accumulate accumulate, Combine combine) {
    using result = typename decltype(detail::accumulated<E, T, Accumulate>())::type;
    if constexpr (detail::checked_addition<Accumulate, result, typename E::value> && detail::is_signed_plus<Combine>) {
      return reduce(static_cast<result>(identity), std::move(accumulate));
    } else {
      if constexpr (std::is_arithmetic_v<result>) detail::require_neutral(static_cast<result>(identity), combine);
      return collect([&identity] { return static_cast<result>(identity); }, std::move(accumulate), std::move(combine));
    }
  }

  /// The number of elements. Every stage runs, unlike in Java.
  [[nodiscard]] std::size_t count() { return self().collect(counting()); }
  /// See `summing`.
  [[nodiscard]] auto sum() { return self().collect(summing()); }

  /// See `averaging`.
  [[nodiscard]] std::optional<double> average() { return self().collect(averaging()); }
  /// See `summarizing`.
  [[nodiscard]] auto statistics() { return self().collect(summarizing()); }

  /// The first of the least elements, in a `std::optional`.
  [[nodiscard]] auto min() { return min_by(std::identity()); }
  /// The first of the greatest elements, in a `std::optional`.
  [[nodiscard]] auto max() { return max_by(std::identity()); }
  /// See `numastream::min_by`.
  template <callback Key>
  [[nodiscard]] auto min_by(Key key) {
    return self().collect(numastream::min_by(std::move(key)));
  }
  /// See `numastream::max_by`.
  template <callback Key>
  [[nodiscard]] auto max_by(Key key) {
    return self().collect(numastream::max_by(std::move(key)));
  }

  /// Some element. Finding the first costs no more here, so it is that one, but do not rely on it.
  [[nodiscard]] auto find_any() { return self().find_first(); }

  /// True if every element satisfies `predicate`, or there is none. It stops at the first that does not.
  template <callback Predicate>
  [[nodiscard]] bool all_match(Predicate predicate) {
    static_assert(detail::check_predicate<Predicate, E>());
    return !self().any_match([&](detail::looked_at<E> item) { return !detail::call(std::as_const(predicate), item); });
  }
  /// True if no element satisfies `predicate`. It stops at the first that does.
  template <callback Predicate>
  [[nodiscard]] bool none_match(Predicate predicate) {
    return !self().any_match(std::move(predicate));
  }

 private:
  Stream& self() noexcept { return static_cast<Stream&>(*this); }
};

}  // namespace numastream
