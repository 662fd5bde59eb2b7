#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace numastream::detail {

/// Estimates how many different keys there are, to within about a fifth, from their smallest hashes.
/// It need only be shown those of the first of 256 partitions.
class key_sketch {
 public:
  void add(std::uint64_t hash) noexcept;
  void add(const key_sketch& other) noexcept;
  [[nodiscard]] std::size_t estimate() const noexcept;

 private:
  std::array<std::uint32_t, 24> smallest_{};  // In order, and without the bits of the partition.
  std::uint32_t size_ = 0;
};

}  // namespace numastream::detail
