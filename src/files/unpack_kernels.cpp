// The inner loops of unpacking, compiled for each instruction set and chosen at run time.

#include <bit>
#include <cstring>

#include "base/vector_targets.hpp"
#include "files/packing.hpp"
#include "schedule/floating_point_mode.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "files/unpack_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace numastream::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Unpacks whole groups of eight fields, which are `width` bytes long, and returns how many fields that was.
template <bool WholeBytes>
std::size_t unpack_groups([[maybe_unused]] const std::uint8_t* fields, [[maybe_unused]] unsigned width,
                          [[maybe_unused]] std::uint64_t base, [[maybe_unused]] std::span<std::uint64_t> out) {
#if HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE
  // Four fields must lie within the 16 bytes that one shuffle reaches.
  if (width > (WholeBytes ? 32 : 30)) return 0;
  const hn::FixedTag<std::uint64_t, 4> d;
  const hn::Repartition<std::uint8_t, decltype(d)> d8;
  std::array<std::uint64_t, 8> sources{};
  std::array<std::uint64_t, 8> shifts{};
  const unsigned second_half = 4 * width / 8;
  for (unsigned i = 0; i < 8; ++i) {
    const unsigned bit = i * width - (i < 4 ? 0 : 8 * second_half);
    sources[i] = (0x0706050403020100U + std::uint64_t{0x0101010101010101U} * (bit / 8)) & 0x0f0f0f0f0f0f0f0fU;
    if (WholeBytes) sources[i] |= std::uint64_t{0x8080808080808080U} << width;  // These bytes become zeros.
    shifts[i] = bit % 8;
  }
  const auto mask = hn::Set(d, (std::uint64_t{1} << width) - 1);
  const auto bias = hn::Set(d, base);
  const auto low_sources = hn::LoadU(d, sources.data());
  const auto high_sources = hn::LoadU(d, sources.data() + 4);
  const auto low_shifts = hn::LoadU(d, shifts.data());
  const auto high_shifts = hn::LoadU(d, shifts.data() + 4);
  std::uint64_t* const words = out.data();
  const std::size_t count = out.size() / 8 * 8;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; i += 8, fields += width) {
    // Prefetch the next segment, so that it arrives while the pipeline works on this one.
    hwy::Prefetch(fields + segment_length / 8 * width);
    auto low = hn::TableLookupBytesOr0(hn::LoadDup128(d8, fields), low_sources);
    auto high = hn::TableLookupBytesOr0(hn::LoadDup128(d8, fields + second_half), high_sources);
    if constexpr (!WholeBytes) {
      low = hn::And(hn::Shr(low, low_shifts), mask);
      high = hn::And(hn::Shr(high, high_shifts), mask);
    }
    hn::StoreU(hn::Add(low, bias), d, words + i);
    hn::StoreU(hn::Add(high, bias), d, words + i + 4);
  }
  return count;
#else
  return 0;
#endif
}

void unpack_bits(const std::byte* fields, unsigned width, std::uint64_t base, std::span<std::uint64_t> out) {
  std::size_t i = 0;
  if (width == 0) {
    const hn::ScalableTag<std::uint64_t> d;
    for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) hn::StoreU(hn::Set(d, base), d, &out[i]);
    for (; i < out.size(); ++i) out[i] = base;
    return;
  }
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - width);
  const auto unpack_most = width % 8 == 0 ? unpack_groups<true> : unpack_groups<false>;
  for (i = unpack_most(reinterpret_cast<const std::uint8_t*>(fields), width, base, out); i < out.size(); ++i) {
    const std::size_t bit = i * width;
    std::uint64_t field = 0;
    std::memcpy(&field, fields + bit / 8, sizeof(field));
    field >>= bit % 8;
    if (width > 57) field |= static_cast<std::uint64_t>(fields[bit / 8 + 8]) << 1 << (63 - bit % 8);
    out[i] = base + (field & mask);
  }
}

void divide_to_floating(std::span<std::uint64_t> words, double divisor, std::size_t size) {
  std::size_t i = 0;
#if HWY_HAVE_FLOAT64
  const hn::ScalableTag<std::uint64_t> d;
  const hn::RebindToSigned<decltype(d)> di;
  const hn::Rebind<double, decltype(d)> df;
  for (; size == sizeof(double) && i + hn::Lanes(d) <= words.size(); i += hn::Lanes(d)) {
    const auto digits = hn::ConvertTo(df, hn::BitCast(di, hn::LoadU(d, &words[i])));
    hn::StoreU(hn::BitCast(d, hn::Div(digits, hn::Set(df, divisor))), d, &words[i]);
  }
#endif
  for (; i < words.size(); ++i) {
    const double quotient = static_cast<double>(static_cast<std::int64_t>(words[i])) / divisor;
    words[i] = size == sizeof(double) ? std::bit_cast<std::uint64_t>(quotient)
                                      : std::bit_cast<std::uint32_t>(static_cast<float>(quotient));
  }
}

template <class Narrow>
void narrow_to(std::span<std::uint64_t> words) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<Narrow, decltype(d)> narrow;
  auto* const out = reinterpret_cast<Narrow*>(words.data());
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= words.size(); i += hn::Lanes(d)) {
    hn::StoreU(hn::TruncateTo(narrow, hn::LoadU(d, &words[i])), narrow, out + i);
  }
  for (; i < words.size(); ++i) std::memmove(out + i, &words[i], sizeof(Narrow));
}

void narrow_words(std::span<std::uint64_t> words, std::size_t size) {
  if (size == 1) narrow_to<std::uint8_t>(words);
  if (size == 2) narrow_to<std::uint16_t>(words);
  if (size == 4) narrow_to<std::uint32_t>(words);
}

}  // namespace numastream::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace numastream::detail {

HWY_EXPORT(unpack_bits);
HWY_EXPORT(divide_to_floating);
HWY_EXPORT(narrow_words);

void unpack_bits(const std::byte* fields, unsigned width, std::uint64_t base, std::span<std::uint64_t> out) {
  HWY_DYNAMIC_DISPATCH(unpack_bits)(fields, width, base, out);
}

void divide_to_floating(std::span<std::uint64_t> words, double divisor, std::size_t size) {
  // The format rounds to nearest, whatever rounding mode the program has set.
  const scoped_floating_point_mode to_nearest(FE_DFL_MODE);
  HWY_DYNAMIC_DISPATCH(divide_to_floating)(words, divisor, size);
}

void narrow_words(std::span<std::uint64_t> words, std::size_t size) { HWY_DYNAMIC_DISPATCH(narrow_words)(words, size); }

}  // namespace numastream::detail
#endif
