#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/collectors/groups/overflow_batch.hpp"
#include "numastream/detail/keys/key_sketch.hpp"

namespace numastream::detail {

/// The overflow of a stretch of the stream, and what is known of its keys.
class overflow_log {
 public:
  /// Up to this many groups come in order of first occurrence.
  static constexpr std::size_t most_ordered_keys = 4096;

  void add(std::shared_ptr<overflow_batch> batch, std::size_t items, const key_sketch& keys);
  void append(overflow_log&& later);
  [[nodiscard]] const overflow_batches& batches() const noexcept { return batches_; }

  /// True if it is large, and folding would make it several times smaller.
  [[nodiscard]] bool is_repetitive(std::size_t entry_size) const noexcept;
  /// Puts the batches into one enclosure, which `keep` takes and returns. For states that `may_grow`, it leaves out
  /// earlier enclosures that took in more than all that follows them, or these would be copied again and again.
  void enclose(bool may_grow, function_ref<std::shared_ptr<overflow_batch>(overflow_batch)> keep);

  /// Remembers the order of keys that overflow although they are few. Partitions would lose it.
  void note_arrivals(std::size_t keys, function_ref<std::uint64_t(std::size_t)> hash_at);
  [[nodiscard]] const std::vector<std::uint64_t>& arrivals() const noexcept { return arrivals_; }

  /// Only for a log whose batches no other thread can be settling or spilling.
  [[nodiscard]] std::size_t resident_bytes() const noexcept;
  /// Writes the partitions `[first, last)`, and all that decides how logs merge.
  void put(bytes& out, std::size_t first, std::size_t last, overflow_batch::writer write_items) const;
  void take(std::span<const std::byte>& in);

 private:
  overflow_batches batches_;
  std::vector<std::size_t> taken_in_;  // For each batch, how many items went into it.
  std::size_t items_ = 0;              // An enclosure counts as its keys, settled or not.
  key_sketch keys_;
  std::vector<std::uint64_t> arrivals_;
};

/// The positions of `keys` hashes, in the order in which those are in `arrivals`.
std::vector<std::uint32_t> order_of_arrival(std::vector<std::uint64_t> arrivals, std::size_t keys,
                                            function_ref<std::uint64_t(std::size_t)> hash_at);

}  // namespace numastream::detail
