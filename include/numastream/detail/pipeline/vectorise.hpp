#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/pipeline/node.hpp"

// GCC vectorises little at -O2, and a plain x86-64 build has only SSE2. FMA stays off, as it would change results.
#if defined(__clang__) || !defined(__OPTIMIZE__)
#define NUMASTREAM_VECTORISE
#else
#define NUMASTREAM_VECTORISE \
  __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic", "unswitch-loops", "peel-loops")))
#endif

// These depend on no compiler option, since the linker may take a caller from one object file and `call_wide` from
// another.
#ifdef __x86_64__
#define NUMASTREAM_WIDE_TARGET __attribute__((target("avx2,bmi2")))
#define NUMASTREAM_HAS_WIDE_TARGET (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define NUMASTREAM_WIDE_TARGET
#define NUMASTREAM_HAS_WIDE_TARGET true
#endif

namespace numastream::detail {

template <class Piece>
NUMASTREAM_WIDE_TARGET NUMASTREAM_VECTORISE bool call_wide(const Piece& piece, std::size_t lo, std::size_t hi) {
  return piece(lo, hi);
}

/// `piece(lo, hi)`, a loop over `T`s. Where vectors could help, it and the callbacks that inline into it are compiled a
/// second time for them. It must be `NUMASTREAM_INLINE`, and keep its accumulators in locals.
template <class T, class Piece>
bool call_vectorised(const Piece& piece, std::size_t lo, std::size_t hi) {
  // GCC copies a larger value 16 bytes at a time, and a 32-byte load of it would then wait for both stores.
  if constexpr (std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 16) {
    if (NUMASTREAM_HAS_WIDE_TARGET) return call_wide(piece, lo, hi);
  }
  return piece(lo, hi);
}

/// Like `for_each_piece`, for a `piece` as `call_vectorised` takes.
template <std::size_t Longest = longest_piece, node Node, class Piece>
bool for_each_vectorised_piece(Node& node, const block& at, const Piece& piece) {
  if constexpr (Node::shape.sequenced) {
    return for_each_piece<Longest>(node, at, piece);
  } else {
    return for_each_piece<Longest>(
        node, at, [&](std::size_t lo, std::size_t hi) { return call_vectorised<value_of<Node>>(piece, lo, hi); });
  }
}

}  // namespace numastream::detail
