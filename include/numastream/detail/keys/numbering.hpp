#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace numastream::detail {

/// Numbers the different values in a batch of hashes from 0, in order of first occurrence. It keeps its capacity.
class hash_numbering {
 public:
  /// Returns how many values there are.
  std::size_t number(std::span<const std::uint64_t> hashes);
  /// The number of each hash.
  [[nodiscard]] const std::uint32_t* numbers() const noexcept { return numbers_.data(); }

 private:
  std::vector<std::uint32_t> numbers_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint32_t> unmatched_;
  std::size_t last_values_ = 0;
};

}  // namespace numastream::detail
