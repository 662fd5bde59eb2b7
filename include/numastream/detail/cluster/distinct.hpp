#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/gates.hpp"
#include "numastream/detail/cluster/travel.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"
#include "numastream/detail/stages/seen_keys.hpp"

namespace numastream::detail {

/// The keys seen so far are split by hash over the ranks, and on each over a few sets that workers fill side by side.
/// A block sends its keys, less its own repeats, to the set that owns it, which meets them in encounter order and says
/// which are new.
template <class E, class Key>
struct shared_distinct : shared_rule<gate_rule<E>> {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  struct scratch {
    std::vector<std::uint64_t> hashes;
    std::vector<std::vector<std::size_t>> asked;  // For each set, which elements' keys went to it.
    std::vector<std::uint8_t> is_first;
  };

  struct alignas(64) key_set {
    seen_set<key_type> keys;
  };

  NUMASTREAM_INLINE bool admit(scratch& notes, looked_at<E> item) const {
    notes.hashes.push_back(detail::hash_key(detail::call(key_of, item)));
    return true;
  }

  void decide(auto blocks, rounds& round) {
    rank_link& link = *round.ranks();
    const std::size_t sets = std::min<std::size_t>(((round.workers() - 1) / link.size()) + 1, 32);
    if (!seen) seen = std::make_shared<std::vector<key_set>>(sets);
    std::vector<std::vector<bytes>> keys(blocks.size());
    round.owner().for_each_task(blocks.size(), [&](std::size_t i) { keys[i] = ask(blocks[i], sets * link.size()); });

    // Questions and answers both have a chunk for each block and set, in that order.
    std::vector<chunk_list> outgoing(link.size());
    for (const std::vector<bytes>& of_block : keys) {
      for (std::size_t set = 0; set < of_block.size(); ++set) outgoing[set / sets].push_back(chunk_of(of_block[set]));
    }
    const delivery questions = link.exchange(outgoing);
    std::vector<std::vector<std::uint8_t>> answers(questions.chunks.size());
    round.owner().for_each_task(sets, [&](std::size_t set) {
      for (std::size_t i = set; i < answers.size(); i += sets) answers[i] = answer((*seen)[set], questions.chunks[i]);
    });

    const std::vector<std::size_t> asked_by = link.all_gather(blocks.size() * sets);
    for (std::size_t rank = 0, next = 0; rank < link.size(); ++rank) {
      outgoing[rank].resize(asked_by[rank]);
      for (chunk& each : outgoing[rank]) each = chunk_of(answers[next++]);
    }
    const delivery replies = link.exchange(outgoing);
    round.owner().for_each_task(blocks.size(), [&](std::size_t i) {
      scratch& notes = blocks[i].notes;
      for (std::size_t set = 0; set < notes.asked.size(); ++set) {
        const chunk reply = replies.chunks[(((set / sets * blocks.size()) + i) * sets) + (set % sets)];
        for (std::size_t k = 0; k < reply.size(); ++k) notes.is_first[notes.asked[set][k]] = std::uint8_t(reply[k]);
      }
    });
  }

  static bool pass_on(auto& own, const turn& order, auto& sink) {
    return emit_each(order, own.held.size(),
                     [&](std::size_t i) { return own.notes.is_first[i] == 0 || sink(own.held[i]); });
  }

  std::vector<bytes> ask(auto& own, std::size_t sets) const {
    const auto key_at = [&](std::size_t place, const auto& action) NUMASTREAM_INLINE {
      auto&& item = own.held[place];
      action(detail::call(key_of, item));
    };
    scratch& notes = own.notes;
    notes.hashes.resize(own.held.size());  // There is one more if holding the last element threw.
    key_set in_block;
    notes.is_first = insert(in_block, notes.hashes, key_at, true);
    notes.asked.resize(sets);
    std::vector<bytes> keys(sets);
    for (std::size_t i = 0; i < own.held.size(); ++i) {
      if (notes.is_first[i] == 0) continue;
      const std::size_t set = partition_of(notes.hashes[i], sets);
      notes.asked[set].push_back(i);
      key_at(i, [&]<class Found>(Found&& key) { pack(keys[set], stored_key<key_type>(std::forward<Found>(key))); });
    }
    return keys;
  }

  static std::vector<std::uint8_t> answer(key_set& set, chunk question) {
    std::vector<kept_element<key_type>> keys;
    std::vector<std::uint64_t> hashes;
    while (!question.empty()) {
      keys.push_back({unpack<key_type>(question)});
      hashes.push_back(detail::hash_key(keys.back().value));
    }
    const std::size_t before = set.keys.size_in_bytes();
    const auto key_at = [&](std::size_t place, const auto& action) { action(std::move(keys[place].value)); };
    std::vector<std::uint8_t> is_new = insert(set, hashes, key_at);
    note_kept(set.keys.size_in_bytes() - before);
    return is_new;
  }

  /// Says for each key whether it was new. A mere `sieve` gives up, and lets all pass, if the first keys hardly repeat.
  static std::vector<std::uint8_t> insert(key_set& set, std::span<const std::uint64_t> hashes, const auto& key_at,
                                          bool sieve = false) {
    // The set prefetches a batch at a time.
    static constexpr std::size_t batch = 512;
    std::array<std::uint32_t, batch> places;
    std::iota(places.begin(), places.end(), 0);
    std::vector<std::uint8_t> is_new(hashes.size(), 1);
    for (std::size_t first = 0; first < hashes.size(); first += batch) {
      if (sieve && first == 2 * batch && std::count(&is_new[0], &is_new[first], 0) < 32) break;
      set.keys.insert_all(
          {hashes.subspan(first, std::min(batch, hashes.size() - first)), places.data(), &is_new[first]},
          [&](std::size_t place, const auto& action) { key_at(first + place, action); });
    }
    return is_new;
  }

  Key key_of;
  std::shared_ptr<std::vector<key_set>> seen{};
};

}  // namespace numastream::detail
