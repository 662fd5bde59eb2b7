#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "numastream/detail/exchange/table_policy.hpp"
#include "numastream/detail/keys/key_set.hpp"
#include "numastream/detail/memory/heap_bytes.hpp"
#include "numastream/detail/schedule/block_plan.hpp"

namespace numastream::detail {

/// Keys that one worker has met lately. No later element with one of them is a first.
template <class K>
class recent_keys {
 public:
  void begin_block(interval positions) {
    // A worker may go back, as when it steals from another node.
    if (positions.lo < std::exchange(start_, positions.lo)) forget();
    policy_.note_positions(positions.size());
    if (policy_.is_much_used(table_.size())) table_.make_sparse();
  }

  [[nodiscard]] bool is_bypassed() const noexcept { return policy_.is_bypassed(); }

  /// False may be wrong, but true never is.
  template <class Found>
  NUMASTREAM_INLINE bool is_repeat([[maybe_unused]] const Found& key) {
    if constexpr (std::constructible_from<K, const Found&> || text_key<Found>) {
      if (is_bypassed()) return false;
      const std::uint64_t hash = detail::hash_key(key);
      if (table_.find(key, hash) != nullptr) [[likely]] {
        policy_.note_hits(1);
        return true;
      }
      remember<std::conditional_t<integer_key<K>, K, const Found&>>(key, hash);
    }
    return false;
  }

 private:
  void forget() {
    table_.clear();
    owned_ = 0;
  }

  template <class Found>
  [[gnu::noinline]] void remember(Found key, std::uint64_t hash) {
    constexpr std::size_t most_owned = std::size_t{1} << 20U;
    using verdict = table_policy::verdict;
    const verdict next = policy_.on_miss(table_.size());
    if (next == verdict::empty_and_insert || next == verdict::give_up ||
        (next == verdict::insert && owned_ > most_owned)) {
      forget();
    }
    if (next == verdict::pass_by || next == verdict::give_up) return;
    table_.add(key, hash, {});
    if constexpr (!std::is_trivially_destructible_v<K>) owned_ += detail::heap_bytes(table_.entries().back().key);
  }

  table_policy policy_{32 + sizeof(K), false};
  key_set<K, slot_by::key> table_ = make_key_set<K, slot_by::key>();
  std::size_t owned_ = 0;
  std::size_t start_ = 0;  // Of the last block.
};

}  // namespace numastream::detail
