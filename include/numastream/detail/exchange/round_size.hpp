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

/// What a round of `distinct` has held on this rank.
struct distinct_round_bytes {
  std::size_t keys_before = 0;
  std::size_t keys_sent = 0;
  std::size_t keys_after = 0;
  std::size_t others = 0;  ///< Waiting elements, and notes on their keys.
};

/// The same for `distinct`, each of whose rounds reads the keys of all earlier ones again. Unless it `reads_far_ahead`,
/// the blocks so far at most double.
std::size_t next_distinct_round_size(const rounds& last, distinct_round_bytes sizes, bool reads_far_ahead,
                                     const memory_share& share);

}  // namespace numastream::detail
