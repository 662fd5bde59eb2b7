#include "numastream/detail/exchange/bit_list.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace numastream::detail {
namespace {

std::uint64_t packed(std::span<const std::uint8_t> flags) noexcept {
  std::uint64_t word = 0;
  std::size_t done = 0;
  for (; std::endian::native == std::endian::little && done + 8 <= flags.size(); done += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags.data() + done, sizeof eight);
    word |= ((eight * 0x0102040810204080U) >> 56U) << done;  // That moves each byte's lowest bit into the top byte.
  }
  for (; done < flags.size(); ++done) word |= std::uint64_t{flags[done]} << done;
  return word;
}

}  // namespace

void bit_list::append_zeros(std::size_t count) {
  size_ += count;
  words_.resize((size_ / 64) + 2);  // `append` writes one word past the last bit.
}

void bit_list::append(std::span<const std::uint8_t> flags) {
  const std::size_t first = size_;
  append_zeros(flags.size());
  std::uint64_t* out = &words_[first / 64];
  for (std::size_t done = 0; done < flags.size(); done += 64) {
    const std::uint64_t word = packed(flags.subspan(done, std::min<std::size_t>(flags.size() - done, 64)));
    *out |= word << (first % 64);
    *++out = (word >> 1U) >> (63 - (first % 64));
  }
}

std::size_t bit_list::list(std::size_t lo, std::size_t hi, std::uint16_t* out) const noexcept {
  std::size_t count = 0;
  for (std::size_t start = lo, end = 0; start < hi; start = end) {
    end = std::min((start | 63U) + 1, hi);
    std::uint64_t word = (words_[start / 64] >> (start % 64)) & (~std::uint64_t{0} >> (64 - (end - start)));
    for (; word != 0; word &= word - 1) {
      out[count++] = static_cast<std::uint16_t>(start - lo + static_cast<std::size_t>(std::countr_zero(word)));
    }
  }
  return count;
}

}  // namespace numastream::detail
