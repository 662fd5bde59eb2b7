#include "files/line_splitter.hpp"

#include <cstdint>

#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "files/line_splitter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace numastream::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// One bit for each of the 64 bytes at `from`, set where `text` has `wanted`.
HWY_INLINE std::uint64_t matches(std::string_view text, std::size_t from, char wanted) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data()) + from;
  std::uint64_t found = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
    std::uint64_t bits = 0;
    const auto equal = hn::Eq(hn::LoadU(d, bytes + i), hn::Set(d, static_cast<std::uint8_t>(wanted)));
    hn::StoreMaskBits(d, equal, reinterpret_cast<std::uint8_t*>(&bits));
    found |= bits << i;
  }
  const std::size_t left = text.size() - from;
  return left >= 64 ? found : found & ((std::uint64_t{1} << left) - 1);
}

std::size_t find_line_end(std::string_view text, std::size_t from) {
  for (; from < text.size(); from += 64) {
    const std::uint64_t ends = matches(text, from, '\n') | matches(text, from, '\r');
    if (ends != 0) return from + hwy::Num0BitsBelowLS1Bit_Nonzero64(ends);
  }
  return std::string_view::npos;
}

std::size_t split_lines(std::string_view& rest, std::span<std::string_view> out) {
  const std::string_view text = rest;
  std::size_t count = 0;
  std::size_t start = 0;
  for (std::size_t from = 0; from < text.size() && count < out.size(); from += 64) {
    const std::uint64_t returns = matches(text, from, '\r');
    std::uint64_t ends = matches(text, from, '\n') | returns;
    if (returns == 0 && start <= from && count + 64 <= out.size()) {
      for (; ends != 0; ends &= ends - 1) {
        const std::size_t end = from + hwy::Num0BitsBelowLS1Bit_Nonzero64(ends);
        out[count++] = {text.data() + start, end - start};
        start = end + 1;
      }
    }
    for (; ends != 0 && count < out.size(); ends &= ends - 1) {
      const std::size_t end = from + hwy::Num0BitsBelowLS1Bit_Nonzero64(ends);
      if (end < start) continue;
      out[count++] = {text.data() + start, end - start};
      start = end + (text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n' ? 2 : 1);
    }
  }
  if (count < out.size() && start < text.size()) {
    out[count++] = text.substr(start);
    start = text.size();
  }
  rest.remove_prefix(start);
  return count;
}

std::size_t count_lines(std::string_view text) {
  std::size_t count = text.empty() || text.back() == '\n' || text.back() == '\r' ? 0 : 1;
  std::uint64_t after_return = 0;
  for (std::size_t from = 0; from < text.size(); from += 64) {
    const std::uint64_t returns = matches(text, from, '\r');
    count += hwy::PopCount(returns | (matches(text, from, '\n') & ~(returns << 1 | after_return)));
    after_return = returns >> 63;
  }
  return count;
}

}  // namespace numastream::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace numastream::detail {

HWY_EXPORT(find_line_end);
HWY_EXPORT(split_lines);
HWY_EXPORT(count_lines);

std::size_t find_line_end(std::string_view text, std::size_t from) {
  return HWY_DYNAMIC_DISPATCH(find_line_end)(text, from);
}

std::size_t split_lines(std::string_view& text, std::span<std::string_view> out) {
  return HWY_DYNAMIC_DISPATCH(split_lines)(text, out);
}

std::size_t count_lines(std::string_view text) { return HWY_DYNAMIC_DISPATCH(count_lines)(text); }

}  // namespace numastream::detail
#endif
