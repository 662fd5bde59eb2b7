#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace numastream::detail {

/// Bits that are added a batch at a time.
class bit_list {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The lowest bit of a word comes first.
  [[nodiscard]] std::span<const std::uint64_t> words() const noexcept { return words_; }

  void reserve(std::size_t size) { words_.reserve((size / 64) + 2); }
  /// Each flag is 0 or 1.
  void append(std::span<const std::uint8_t> flags);
  void append_zeros(std::size_t count);
  void set(std::size_t index) noexcept { words_[index / 64] |= std::uint64_t{1} << (index % 64); }

  /// Lists the set bits of `[lo, hi)`, each less `lo`, and returns how many there are.
  std::size_t list(std::size_t lo, std::size_t hi, std::uint16_t* out) const noexcept;

 private:
  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace numastream::detail
