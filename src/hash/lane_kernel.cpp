// SHA-256 of one message per vector lane. Highway compiles this file once for each instruction set.

#include "hash/lane_kernel.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/vector_targets.hpp"
#include "hash/sha256_format.hpp"

#define HWY_TARGET_INCLUDE "hash/lane_kernel.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace numastream::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

lane_kernel describe_kernel() { return {.target = hwy::TargetName(HWY_TARGET)}; }

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint32_t, max_lanes> words;
constexpr std::size_t lanes = hn::MaxLanes(words);
using vector = hn::Vec<decltype(words)>;
using state = std::array<vector, 8>;
using block = std::array<vector, block_words>;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
HWY_INLINE vector choose(vector e, vector f, vector g) { return hn::IfVecThenElse(e, f, g); }
// Highway has no name for this truth table, which saves an instruction in every round.
HWY_INLINE vector majority(vector a, vector b, vector c) {
  return {_mm512_ternarylogic_epi32(a.raw, b.raw, c.raw, 0xE8)};
}
#else
HWY_INLINE vector choose(vector e, vector f, vector g) { return hn::Xor(g, hn::And(e, hn::Xor(f, g))); }
// This round's a ^ b is the next round's b ^ c.
HWY_INLINE vector majority(vector a, vector b, vector c) { return hn::Xor(b, hn::And(hn::Xor(a, b), hn::Xor(b, c))); }
#endif

/// Keeps the compiler from reordering a sum, which would put all its additions on the path from one round to the next.
HWY_INLINE vector add_now(vector a, vector b) {
  vector sum = hn::Add(a, b);
#if HWY_ARCH_X86
  asm("" : "+v"(sum.raw));
#endif
  return sum;
}

template <int A, int B, int C>
HWY_INLINE vector round_sigma(vector x) {
  return hn::Xor3(hn::RotateRight<A>(x), hn::RotateRight<B>(x), hn::RotateRight<C>(x));
}

/// What an earlier word of the message schedule adds to word `t`: word `t - back`, rotated twice and shifted, or as it
/// is.
struct term {
  std::size_t back;
  int first_rotation = 0;
  int second_rotation = 0;
  int shift = 0;

  [[nodiscard]] constexpr std::uint32_t of(std::uint32_t x) const {
    return shift == 0 ? x : std::rotr(x, first_rotation) ^ std::rotr(x, second_rotation) ^ (x >> shift);
  }
};
constexpr std::array<term, 4> terms{{{16}, {15, 7, 18, 3}, {7}, {2, 17, 19, 10}}};

/// A word of the schedule is its constant, plus the terms of those earlier words that vary with the message.
struct schedule_word {
  bool varies = false;
  std::uint32_t constant = 0;
};

/// The schedule of a block whose first `Words` words are a whole message, and the rest its padding. Compilers do not
/// fold constants through the rotate and ternary-logic instructions, so it is done here.
template <std::size_t Words>
constexpr std::array<schedule_word, 64> schedule = [] {
  std::array<schedule_word, 64> result{};
  for (std::size_t t = 0; t < Words; ++t) result[t].varies = true;
  if (Words < block_words) {
    result[Words].constant = 0x80000000;
    result[block_words - 1].constant = Words * 32;
  }
  for (std::size_t t = block_words; t < result.size(); ++t) {
    for (const term& part : terms) {
      const schedule_word& earlier = result[t - part.back];
      result[t].varies |= earlier.varies;
      if (!earlier.varies) result[t].constant += part.of(earlier.constant);
    }
  }
  return result;
}();

template <std::size_t Words, std::size_t T, std::size_t Term>
HWY_INLINE vector add_term(vector sum, const block& w) {
  constexpr term part = terms[Term];
  if constexpr (!schedule<Words>[T - part.back].varies) {
    return sum;
  } else if constexpr (const vector x = w[(T - part.back) % block_words]; part.shift == 0) {
    return hn::Add(sum, x);
  } else {
    return hn::Add(sum, hn::Xor3(hn::RotateRight<part.first_rotation>(x), hn::RotateRight<part.second_rotation>(x),
                                 hn::ShiftRight<part.shift>(x)));
  }
}

/// The constants of round `t`: what the schedule's word starts from, and what the round adds to that word.
struct round_addends {
  std::uint32_t to_word;
  std::uint32_t to_round;
};

template <std::size_t Words>
constexpr std::array<round_addends, 64> addends = [] {
  std::array<round_addends, 64> result{};
  for (std::size_t t = 0; t < result.size(); ++t) {
    const schedule_word word = schedule<Words>[t];
    result[t] = {word.constant, round_constants[t] + (word.varies ? 0 : word.constant)};
  }
  return result;
}();

/// Word `T` of the schedule plus round `T`'s constant. `w` is a ring of the last 16 words.
template <std::size_t Words, std::size_t T>
HWY_INLINE vector round_input(block& w, const round_addends& add) {
  constexpr schedule_word word = schedule<Words>[T];
  if constexpr (word.varies && T >= block_words) {
    vector sum = add_term<Words, T, 0>(word.constant == 0 ? hn::Zero(words) : hn::Set(words, add.to_word), w);
    sum = add_term<Words, T, 1>(sum, w);
    sum = add_term<Words, T, 2>(sum, w);
    w[T % block_words] = add_term<Words, T, 3>(sum, w);
  }
  const vector constant = hn::Set(words, add.to_round);
  return word.varies ? hn::Add(w[T % block_words], constant) : constant;
}

/// Each round rotates the indexes of the eight working variables, so that their values need not move.
template <std::size_t T>
HWY_INLINE void run_round(state& s, vector input) {
  constexpr auto at = [](std::size_t variable) { return (variable + 64 - T) % 8; };
  const vector a = s[at(0)];
  const vector e = s[at(4)];
  const vector sum =
      add_now(add_now(add_now(s[at(7)], input), choose(e, s[at(5)], s[at(6)])), round_sigma<6, 11, 25>(e));
  s[at(3)] = hn::Add(s[at(3)], sum);
  s[at(7)] = hn::Add(sum, add_now(majority(a, s[at(1)], s[at(2)]), round_sigma<2, 13, 22>(a)));
}

template <std::size_t Words, std::size_t... T>
HWY_INLINE void compress(state& hash, block& w, std::index_sequence<T...> /*rounds*/) {
  state s = hash;
  const round_addends* table = addends<Words>.data();
  // If the compiler cannot see a constant, it broadcasts it from memory, which unlike building it keeps the vector
  // units free.
  asm("" : "+r"(table));
  (run_round<T>(s, round_input<Words, T>(w, table[T])), ...);
  HWY_UNROLL(8)
  for (std::size_t i = 0; i < s.size(); ++i) hash[i] = hn::Add(hash[i], s[i]);
}
constexpr std::make_index_sequence<round_constants.size()> all_rounds;

HWY_INLINE state first_state() {
  state hash;
  HWY_UNROLL(8)
  for (std::size_t i = 0; i < hash.size(); ++i) hash[i] = hn::Set(words, initial_state[i]);
  return hash;
}

HWY_INLINE vector swap_bytes(vector x) {
  alignas(16) static constexpr std::array<std::uint32_t, 4> order{0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f};
  return hn::TableLookupBytes(x, hn::LoadDup128(words, order.data()));
}

/// Transposes 8 words by `lanes` messages: first into pairs of words, then four pairs into each digest.
HWY_INLINE void store_digests(const state& hash, digest* out) {
  constexpr hn::Repartition<std::uint64_t, decltype(words)> pairs;
  HWY_ALIGN std::array<std::array<std::uint32_t, 2 * lanes>, 4> paired;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < 4; ++i) {
    hn::StoreInterleaved2(swap_bytes(hash[2 * i]), swap_bytes(hash[(2 * i) + 1]), words, paired[i].data());
  }
  HWY_UNROLL(2)
  for (std::size_t half = 0; half < 2; ++half) {
    std::array<hn::Vec<decltype(pairs)>, 4> v;
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) v[i] = hn::BitCast(pairs, hn::Load(words, &paired[i][half * lanes]));
    hn::StoreInterleaved4(v[0], v[1], v[2], v[3], pairs, reinterpret_cast<std::uint64_t*>(out + (half * lanes / 2)));
  }
}

template <std::size_t Words>
void hash_words(const std::byte* group, digest* out) {
  const auto* in = reinterpret_cast<const std::uint32_t*>(group);
  block w;
  if constexpr (Words == 1) {
    w[0] = hn::LoadU(words, in);
  } else {
    hn::LoadInterleaved2(words, in, w[0], w[1]);
    w[1] = swap_bytes(w[1]);
  }
  w[0] = swap_bytes(w[0]);
  state hash = first_state();
  compress<Words>(hash, w, all_rounds);
  store_digests(hash, out);
}

/// De-interleaves `in` four ways: word `i` goes to quarter `i % 4` of `out`.
template <std::size_t Size>
HWY_INLINE void deal_four_ways(const std::uint32_t* in, std::uint32_t* out) {
  for (std::size_t i = 0; i < Size / 4; i += lanes) {
    std::array<vector, 4> v;
    hn::LoadInterleaved4(words, in + (4 * i), v[0], v[1], v[2], v[3]);
    HWY_UNROLL(4)
    for (std::size_t hand = 0; hand < 4; ++hand) hn::Store(v[hand], words, out + (hand * Size / 4) + i);
  }
}

HWY_NOINLINE void compress_block(state& hash, const std::uint32_t* by_word) {
  block w;
  HWY_UNROLL(16)
  for (std::size_t t = 0; t < block_words; ++t) w[t] = swap_bytes(hn::Load(words, by_word + (t * lanes)));
  compress<block_words>(hash, w, all_rounds);
}

/// `group` holds every message's first block, then every message's second.
template <std::size_t Blocks>
void hash_padded(const std::byte* group, digest* out) {
  constexpr std::size_t size = block_words * lanes;
  state hash = first_state();
  for (std::size_t i = 0; i < Blocks; ++i) {
    HWY_ALIGN std::array<std::uint32_t, size> dealt_once;
    HWY_ALIGN std::array<std::uint32_t, size> by_word;
    deal_four_ways<size>(reinterpret_cast<const std::uint32_t*>(group) + (i * size), dealt_once.data());
    deal_four_ways<size>(dealt_once.data(), by_word.data());
    compress_block(hash, by_word.data());
  }
  store_digests(hash, out);
}

lane_kernel describe_kernel() {
  return {hwy::TargetName(HWY_TARGET), lanes, hash_words<1>, hash_words<2>, hash_padded<1>, hash_padded<2>};
}

#endif

}  // namespace
}  // namespace numastream::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace numastream::detail {

HWY_EXPORT(describe_kernel);

lane_kernel widest_lane_kernel() { return HWY_DYNAMIC_DISPATCH(describe_kernel)(); }

}  // namespace numastream::detail
#endif
