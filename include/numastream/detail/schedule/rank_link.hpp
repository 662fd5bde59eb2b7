#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

using chunk = std::span<const std::byte>;
/// What one rank sends another. It arrives cut into the same chunks, which workers can unpack side by side.
using chunk_list = std::vector<chunk>;

template <class Buffer>
chunk chunk_of(const Buffer& buffer) noexcept {
  return std::as_bytes(std::span(buffer.data(), buffer.size()));
}

/// The messages that have arrived, in order of their senders.
struct delivery {
  chunk_list chunks;
  std::vector<slab> storage;
};

struct tally {
  std::size_t before = 0;  ///< On lower ranks.
  std::size_t total = 0;
};

/// The connection to the other ranks. Every rank must make the same calls in the same order, on one thread.
///
/// Each transfer begins with a vote on whether any rank has failed. A rank that fails between transfers casts its vote
/// from `together`, so wherever the others wait next, they learn of it and throw.
class rank_link {
 public:
  virtual ~rank_link() = default;

  [[nodiscard]] virtual std::size_t rank() const noexcept = 0;
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  /// This rank's part of the standard executor.
  [[nodiscard]] virtual const executor& own_executor() const noexcept = 0;

  /// Runs `job`, in which the calls below may be made. If it throws on any rank, this throws on all.
  virtual void together(function_ref<void()> job) = 0;
  /// False if a lower rank has ended the stream before `block`, and throws if any rank has failed.
  /// Only this one is not collective, and any worker may call it.
  virtual bool still_wants(std::size_t block) = 0;
  /// The lowest of the ranks' last blocks, each `endless` if it has none. Ranks still at work hear of it at once.
  virtual std::size_t agree_on_end(std::size_t last_block) = 0;

  /// `wanted`, less the CPUs that fall to other ranks of the host who want them too.
  virtual executor own_part_of(const executor& wanted) = 0;
  /// Each rank's number.
  virtual std::vector<std::size_t> all_gather(std::size_t own) = 0;
  /// Sends `outgoing[r]` to each rank `r` for which it is not null, and receives from each of `senders`.
  virtual delivery transfer(std::span<const chunk_list* const> outgoing, std::span<const std::size_t> senders) = 0;
  /// Rank 0's bytes, as one chunk.
  virtual delivery broadcast(chunk own) = 0;

  /// Adds up a number from each rank.
  tally count(std::size_t own);
  /// Sends one message to each rank.
  delivery exchange(const std::vector<chunk_list>& outgoing);
  /// Sends the same message to every rank.
  delivery all_gather(const chunk_list& own);
  /// Sends a message to rank 0.
  delivery gather(const chunk_list& own);
  /// Brings each rank's `count` messages to rank 0, which calls `take_in` for their chunks, rank after rank.
  /// It holds one at a time, and a rank makes its next only then.
  void gather_in_turn(std::size_t count, function_ref<chunk_list(std::size_t)> make, function_ref<void(chunk)> take_in);
  /// Brings something to rank 0 along a binomial tree. A rank calls `take_in` with what each of its children sent,
  /// from the lowest rank up, and then `hand_over` for what it sends to its parent.
  void reduce(function_ref<void(chunk)> take_in, function_ref<chunk()> hand_over);
};

}  // namespace numastream::detail
