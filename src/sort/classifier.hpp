#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sort/linear_scale.hpp"

namespace numastream::detail {

/// Tells an ordinal's bucket by looking its leading bits up in a table, which a sample has made fit the data.
/// The least and the greatest of the sample never share a bucket, unless they are equal.
class classifier {
 public:
  /// With about `wanted` buckets. The sample has fewer than 65,536 ordinals.
  static classifier fitted_to(std::span<const std::uint64_t> sample, std::size_t wanted);

  [[nodiscard]] std::size_t buckets() const noexcept { return buckets_; }

  /// Must be applied to ordinals before they are looked up.
  void rescale(std::span<std::uint64_t> ordinals) const noexcept;

  /// A function from ordinal to bucket, whose copy of the parameters stays in registers.
  [[nodiscard]] auto lookup() const noexcept {
    return [table = table_.data(), scale = scale_](std::uint64_t ordinal) -> std::size_t {
      return table[scale.cell_of(ordinal)];
    };
  }

 private:
  classifier(std::span<const std::uint64_t> sample, std::size_t wanted, std::optional<std::uint64_t> origin);

  std::optional<std::uint64_t> origin_;  // If set, what counts is the logarithm of the distance from it.
  linear_scale scale_;
  std::vector<std::uint16_t> table_;
  std::size_t buckets_ = 1;
  std::size_t fullest_cell_ = 0;
};

}  // namespace numastream::detail
