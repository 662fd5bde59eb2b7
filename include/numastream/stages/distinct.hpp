#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "numastream/keys/hashing.hpp"
#include "numastream/keys/key_index.hpp"
#include "numastream/pipeline/gate.hpp"

namespace numastream::detail {

/// The keys seen so far are split by hash over the gate's lanes. Blocks follow each other from lane to lane, so as many
/// of them insert at once as there are lanes, and each key is still met in encounter order.
template <class E, class Key>
struct distinct_rule : gate_rule<E> {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  static constexpr std::size_t lanes = 32;
  static constexpr std::size_t keys_in_cache = 1024;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  struct scratch {
    std::vector<std::uint64_t> hashes;
    std::vector<std::uint32_t> order;
    std::vector<std::size_t> starts;
    std::vector<std::uint8_t> is_first;
  };

  struct seen_key {  // Not the bare key, which std::vector would pack if it were a bool.
    key_type key;
  };

  struct alignas(64) key_set {
    std::vector<seen_key, table_allocator<seen_key>> keys;
    key_index index;
  };

  void open(const run& /*owner*/) { seen = std::make_shared<std::array<key_set, lanes>>(); }

  bool admit(scratch& notes, looked_at<E> item) const {
    notes.hashes.push_back(detail::hash_key(detail::call(key_of, item)));
    return true;
  }

  bool drain(holding<E>& held, scratch& notes, const turn& order, auto& sink) {
    notes.hashes.resize(held.size());  // There is one more if holding the last element threw.
    order_by_partition(notes.hashes, lanes, notes.order, notes.starts);
    notes.is_first.resize(held.size());
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (!order.enter(lane)) return false;
      key_set& set = (*seen)[lane];
      const std::span<const std::uint32_t> mine(notes.order.data() + notes.starts[lane],
                                                notes.starts[lane + 1] - notes.starts[lane]);
      if (set.keys.size() >= keys_in_cache) warm_up(set, mine, notes.hashes);
      for (const std::size_t i : mine) {
        auto&& item = held[i];
        notes.is_first[i] = insert(set, detail::call(std::as_const(key_of), item), notes.hashes[i]);
      }
      order.leave(lane);
    }
    notes.hashes.clear();
    std::size_t firsts = 0;
    for (std::size_t i = 0; i < held.size(); firsts += notes.is_first[i++])
      notes.order[firsts] = static_cast<std::uint32_t>(i);
    return emit_each(order, firsts, [&](std::size_t i) { return sink(held[notes.order[i]]); });
  }

  // Loads for many keys overlap here, while in the loop that inserts each would wait for the last.
  // Inlined, because GCC drops a call to a function that only prefetches.
  NUMASTREAM_INLINE static void warm_up(const key_set& set, std::span<const std::uint32_t> mine,
                                        const std::vector<std::uint64_t>& hashes) {
    for (const std::size_t i : mine) set.index.prefetch(hashes[i]);
    for (const std::size_t i : mine) {
      static_cast<void>(
          set.index.find(hashes[i], [&](std::size_t found) { return __builtin_prefetch(&set.keys[found]), true; }));
    }
  }

  template <class Found>
  NUMASTREAM_INLINE static bool insert(key_set& set, Found&& key, std::uint64_t hash) {
    const auto matches = [&](std::size_t i) NUMASTREAM_INLINE { return detail::same_key(set.keys[i].key, key); };
    if (set.index.find(hash, matches) != key_index::absent) return false;
    set.keys.push_back({stored_key<key_type>(std::forward<Found>(key))});
    set.index.add(hash);
    return true;
  }

  Key key_of;
  std::shared_ptr<std::array<key_set, lanes>> seen{};
};

}  // namespace numastream::detail
