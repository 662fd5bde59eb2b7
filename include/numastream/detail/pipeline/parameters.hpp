#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>

// What can be found out about a callback's parameters without calling it with other types, which for a generic lambda
// could be a hard error.
namespace numastream::detail {

/// A function, or an object with one `operator()` that is no template, so its parameter types are known.
template <class F>
concept has_fixed_parameters = std::is_pointer_v<F> || requires { &F::operator(); };

template <class Result, class... Parameters>
std::tuple<std::remove_cvref_t<Parameters>...> parameters_in(const std::function<Result(Parameters...)>&);

/// Without `const` and reference. It is ill-formed unless the parameters are fixed.
template <class F, std::size_t Index>
using parameter_of = std::tuple_element_t<Index, decltype(parameters_in(std::function(std::declval<const F&>())))>;

/// True if `F` is this very function of one parameter, or a template that has it.
template <class F, class Result, class Parameter>
concept has_signature = std::convertible_to<F, Result (*)(Parameter)> ||
                        requires { static_cast<Result (F::*)(Parameter) const>(&F::operator()); };

/// Then what it returns cannot point into its argument.
template <class F, class Value, class Result>
concept takes_by_value = std::move_constructible<Value> && has_signature<F, Result, Value>;

template <class F, class Reference, class Result>
concept takes_by_reference = has_signature<F, Result, Reference> || has_signature<F, Result, Reference&> ||
                             has_signature<F, Result, const std::remove_reference_t<Reference>&>;

/// True if the first of two parameters is `auto`, to which braces give no type.
template <class F, class First, class Second>
concept has_generic_first_parameter =
    std::is_class_v<F> && !has_fixed_parameters<F> && !requires(const F& function, First& first, Second second) {
      function({first}, static_cast<Second>(second));
    } && !requires(const F& function, First& first, Second& second) { function({first}, second); };

}  // namespace numastream::detail
