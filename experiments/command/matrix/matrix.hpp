#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "command/matrix/measure.hpp"
#include "command/report/output.hpp"

namespace numastream::command {

struct matrix_options {
  std::optional<std::uint64_t> buffer_bytes;
  std::uint64_t runs = 5;
};

/// The mean of a quantity's medians over the remote cells, divided by that over the local ones.
std::optional<double> remote_to_local(const std::vector<matrix_cell>& cells, sample matrix_cell::* quantity);

/// `numastream matrix`
void run_matrix(const matrix_options& options, const common_options& common);

}  // namespace numastream::command
