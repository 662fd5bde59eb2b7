#pragma once

#include <cstddef>

#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/schedule/rounds.hpp"

namespace numastream::detail {

/// What a round may send through an exchange even if there are few keys. It makes the pause between rounds negligible.
std::size_t usual_round_bytes(const memory_share& share, const run& owner);

/// How many blocks would send about `wanted` bytes from this rank, given that the last round sent `sent`. It is at
/// least enough for all workers, and at most `growth` times as many as there have been. Collective.
std::size_t next_round_size(const rounds& last, std::size_t sent, std::size_t wanted, std::size_t growth);

}  // namespace numastream::detail
