#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "numastream/support/inline.hpp"

namespace numastream::detail {

/// What a terminal knows about its sink, so that stages upstream can choose the loop that suits it.
enum class sink_kind : std::uint8_t {
  general,
  vector,    ///< It only adds to integers in registers, so the whole loop may vectorise.
  straight,  ///< It is a few instructions with no branch, so the loop is worth unrolling.
  one_shot,  ///< It stops at the first element, so a branch before it is well predicted.
};

template <sink_kind Kind, class Function>
struct kinded_sink : Function {
  static constexpr sink_kind kind = Kind;
};

template <class Sink>
inline constexpr sink_kind sink_kind_of = sink_kind::general;
template <class Sink>
  requires requires { std::remove_cvref_t<Sink>::kind; }
inline constexpr sink_kind sink_kind_of<Sink> = std::remove_cvref_t<Sink>::kind;

template <sink_kind Kind, class Function>
NUMASTREAM_INLINE inline kinded_sink<Kind, Function> as_kind(Function function) {
  return {std::move(function)};
}

/// GCC 12 will not vectorise a condition such as `x % 2 == 0`, but does once that is compared with a number it cannot
/// see.
template <sink_kind Kind>
NUMASTREAM_INLINE inline std::uint64_t opaque_zero() noexcept {
  std::uint64_t zero = 0;
  if constexpr (Kind == sink_kind::vector) asm("" : "+r"(zero));
  return zero;
}

}  // namespace numastream::detail
