#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/types/traits.hpp"

// C++20 has no pack of structured bindings or of empty braces, so macros write the code for each number of fields.
namespace numastream::detail {

inline constexpr std::size_t most_fields = 100;

/// The operations on an aggregate `T` that need its number of fields, `N`, spelled out:
///
/// - `takes<T, More...>`: whether `T{ {}, {}, ..., More()... }` compiles, with `N` pairs of braces.
/// - `declared(object)`: a `declared_fields`, for an object with exactly `N` fields.
/// - `apply(object, f)`: `f(fields...)`, for the same.
template <std::size_t N>
struct arity;

/// `Addressable` is false if one of the fields is a bit-field.
template <bool Addressable, class... Fields>
struct declared_fields {
  using types = type_list<Fields...>;
  static constexpr bool addressable = Addressable;
};

template <class... Fields>
void bind_references(Fields&... fields);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wconversion"

template <>
struct arity<0> {
  template <class T, class... More>
  static constexpr bool takes = requires { T{More()...}; };

  static declared_fields<true> declared(auto& object);

  NUMASTREAM_INLINE static constexpr decltype(auto) apply(const auto& /*object*/, auto&& function) {
    return function();
  }
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUMASTREAM_ONES_1(M, p) M(p##1)
#define NUMASTREAM_ONES_2(M, p) NUMASTREAM_ONES_1(M, p), M(p##2)
#define NUMASTREAM_ONES_3(M, p) NUMASTREAM_ONES_2(M, p), M(p##3)
#define NUMASTREAM_ONES_4(M, p) NUMASTREAM_ONES_3(M, p), M(p##4)
#define NUMASTREAM_ONES_5(M, p) NUMASTREAM_ONES_4(M, p), M(p##5)
#define NUMASTREAM_ONES_6(M, p) NUMASTREAM_ONES_5(M, p), M(p##6)
#define NUMASTREAM_ONES_7(M, p) NUMASTREAM_ONES_6(M, p), M(p##7)
#define NUMASTREAM_ONES_8(M, p) NUMASTREAM_ONES_7(M, p), M(p##8)
#define NUMASTREAM_ONES_9(M, p) NUMASTREAM_ONES_8(M, p), M(p##9)
#define NUMASTREAM_ONES_10(M, p) NUMASTREAM_ONES_9(M, p), M(p##10)
#define NUMASTREAM_TENS_0(M)
#define NUMASTREAM_TENS_1(M) NUMASTREAM_TENS_0(M) NUMASTREAM_ONES_10(M, a),
#define NUMASTREAM_TENS_2(M) NUMASTREAM_TENS_1(M) NUMASTREAM_ONES_10(M, b),
#define NUMASTREAM_TENS_3(M) NUMASTREAM_TENS_2(M) NUMASTREAM_ONES_10(M, c),
#define NUMASTREAM_TENS_4(M) NUMASTREAM_TENS_3(M) NUMASTREAM_ONES_10(M, d),
#define NUMASTREAM_TENS_5(M) NUMASTREAM_TENS_4(M) NUMASTREAM_ONES_10(M, e),
#define NUMASTREAM_TENS_6(M) NUMASTREAM_TENS_5(M) NUMASTREAM_ONES_10(M, f),
#define NUMASTREAM_TENS_7(M) NUMASTREAM_TENS_6(M) NUMASTREAM_ONES_10(M, g),
#define NUMASTREAM_TENS_8(M) NUMASTREAM_TENS_7(M) NUMASTREAM_ONES_10(M, h),
#define NUMASTREAM_TENS_9(M) NUMASTREAM_TENS_8(M) NUMASTREAM_ONES_10(M, i),

#define NUMASTREAM_LIST(M, tens, ones) NUMASTREAM_TENS_##tens(M) NUMASTREAM_ONES_##ones(M, z)
#define NUMASTREAM_NAME(field) field
#define NUMASTREAM_TYPE(field) decltype(field)
#define NUMASTREAM_BRACES(field) {}

#define NUMASTREAM_ARITY(tens, ones)                                                                            \
  template <>                                                                                                   \
  struct arity<(10 * tens) + ones> {                                                                            \
    template <class T, class... More>                                                                           \
    static constexpr bool takes = requires { T{NUMASTREAM_LIST(NUMASTREAM_BRACES, tens, ones), More()...}; };   \
                                                                                                                \
    static auto declared(auto& object) {                                                                        \
      [[maybe_unused]] auto& [NUMASTREAM_LIST(NUMASTREAM_NAME, tens, ones)] = object;                           \
      return declared_fields<requires { bind_references(NUMASTREAM_LIST(NUMASTREAM_NAME, tens, ones)); },       \
                             NUMASTREAM_LIST(NUMASTREAM_TYPE, tens, ones)>();                                   \
    }                                                                                                           \
                                                                                                                \
    NUMASTREAM_INLINE static constexpr decltype(auto) apply(const auto& object, auto&& function) {              \
      const auto& [NUMASTREAM_LIST(NUMASTREAM_NAME, tens, ones)] = object;                                      \
      return function(NUMASTREAM_LIST(NUMASTREAM_NAME, tens, ones));                                            \
    }                                                                                                           \
  };
#define NUMASTREAM_TEN_ARITIES(tens)                                                                            \
  NUMASTREAM_ARITY(tens, 1) NUMASTREAM_ARITY(tens, 2) NUMASTREAM_ARITY(tens, 3) NUMASTREAM_ARITY(tens, 4)       \
  NUMASTREAM_ARITY(tens, 5) NUMASTREAM_ARITY(tens, 6) NUMASTREAM_ARITY(tens, 7) NUMASTREAM_ARITY(tens, 8)       \
  NUMASTREAM_ARITY(tens, 9) NUMASTREAM_ARITY(tens, 10)

NUMASTREAM_TEN_ARITIES(0)
NUMASTREAM_TEN_ARITIES(1)
NUMASTREAM_TEN_ARITIES(2)
NUMASTREAM_TEN_ARITIES(3)
NUMASTREAM_TEN_ARITIES(4)
NUMASTREAM_TEN_ARITIES(5)
NUMASTREAM_TEN_ARITIES(6)
NUMASTREAM_TEN_ARITIES(7)
NUMASTREAM_TEN_ARITIES(8)
NUMASTREAM_TEN_ARITIES(9)
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC diagnostic pop

#undef NUMASTREAM_ONES_1
#undef NUMASTREAM_ONES_2
#undef NUMASTREAM_ONES_3
#undef NUMASTREAM_ONES_4
#undef NUMASTREAM_ONES_5
#undef NUMASTREAM_ONES_6
#undef NUMASTREAM_ONES_7
#undef NUMASTREAM_ONES_8
#undef NUMASTREAM_ONES_9
#undef NUMASTREAM_ONES_10
#undef NUMASTREAM_TENS_0
#undef NUMASTREAM_TENS_1
#undef NUMASTREAM_TENS_2
#undef NUMASTREAM_TENS_3
#undef NUMASTREAM_TENS_4
#undef NUMASTREAM_TENS_5
#undef NUMASTREAM_TENS_6
#undef NUMASTREAM_TENS_7
#undef NUMASTREAM_TENS_8
#undef NUMASTREAM_TENS_9
#undef NUMASTREAM_LIST
#undef NUMASTREAM_NAME
#undef NUMASTREAM_TYPE
#undef NUMASTREAM_BRACES
#undef NUMASTREAM_ARITY
#undef NUMASTREAM_TEN_ARITIES
// clang-format on

}  // namespace numastream::detail
