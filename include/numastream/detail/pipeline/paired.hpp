#pragma once

#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/element.hpp"

namespace numastream::detail {

/// An `E` as half of a pair: an lvalue by reference, so that it can be updated in place, and anything else by value.
template <class E>
using half_of_pair =
    std::conditional_t<std::is_lvalue_reference_v<typename E::reference>, typename E::reference, typename E::value>;

template <class E>
using views_of_half = std::conditional_t<std::is_reference_v<half_of_pair<E>> && !(E::stable && E::storage.lasts),
                                         shorter<typename E::views, fleeting<typename E::value>>, typename E::views>;

template <class A, class B>
using paired = element<std::pair<half_of_pair<A>, half_of_pair<B>>&&, shorter<views_of_half<A>, views_of_half<B>>,
                       storage{.first_is_copy = A::storage.has_copy(), .second_is_copy = B::storage.has_copy()}>;

}  // namespace numastream::detail
