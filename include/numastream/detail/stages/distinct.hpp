#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/keys/candidates.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"
#include "numastream/detail/pipeline/spilled_element.hpp"
#include "numastream/detail/stages/deferred_keys.hpp"
#include "numastream/detail/stages/seen_keys.hpp"

namespace numastream::detail {

/// The keys seen so far are split by hash over the gate's lanes. Blocks follow each other from lane to lane, so as many
/// of them insert at once as there are lanes, and each key is still met in encounter order.
template <class E, class Key>
struct distinct_rule : gate_rule<E> {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  using key_set = seen_set<key_type>;
  static constexpr std::size_t lanes = 32;
  // Until so many keys have come, the first lane guards all tables, and blocks pass one turnstile and not each.
  static constexpr std::size_t most_in_one_lane = 8192;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  struct scratch {
    std::vector<std::uint64_t> words;  ///< For each held element, its integer key or its key's hash.
    candidates maybe_first;
  };

  struct alignas(64) lane_state {
    key_set seen;
    std::size_t counted_bytes = 0;
  };

  struct shared_state {
    explicit shared_state(const run& of) : owner(of), memory(of) {}

    std::array<lane_state, lanes> by_lane;
    const run& owner;
    memory_share memory;
    // The first lane guards these.
    std::optional<deferred_keys> deferred;
    std::size_t keys_in_one_lane = 0;
    std::size_t drains = 0;
    std::size_t resolved_at = 0;
    bool block_is_begun = false;  ///< Some of the current block has been handed on, so the rest must not come late.
  };

  void open(const run& owner) { shared = std::make_shared<shared_state>(owner); }

  // A key that may throw must do so at its own element, since those before it may end the stream.
  static constexpr bool keys_may_wait = integer_key<key_type> && std::is_nothrow_invocable_v<const Key&, looked_at<E>>;

  NUMASTREAM_INLINE std::uint64_t word_of(looked_at<E> item) const {
    if constexpr (integer_key<key_type>) {
      return static_cast<std::uint64_t>(detail::call(key_of, item));
    } else {
      return detail::hash_key(detail::call(key_of, item));
    }
  }

  NUMASTREAM_INLINE bool admit([[maybe_unused]] scratch& notes, [[maybe_unused]] looked_at<E> item) const {
    if constexpr (!keys_may_wait) notes.words.push_back(word_of(item));
    return true;
  }

  void find_candidates(auto& held, scratch& notes) const {
    if constexpr (keys_may_wait) {
      notes.words.resize(held.size());
      std::uint64_t* const words = notes.words.data();
      for (std::size_t i = 0, size = held.size(); i < size; ++i) {
        auto&& item = held[i];
        words[i] = word_of(item);
      }
    }
    // There is a word too many if holding the last element threw.
    const std::span<const std::uint64_t> words(notes.words.data(), held.size());
    integer_key<key_type> ? notes.maybe_first.from_integers(words, lanes) : notes.maybe_first.from_hashes(words, lanes);
    if constexpr (!keys_may_wait) notes.words.clear();
  }

  bool drain(auto& held, scratch& notes, const turn& order, auto& sink) {
    find_candidates(held, notes);
    const auto key_at = [&](std::size_t place, const auto& action) NUMASTREAM_INLINE {
      auto&& item = held[place];
      action(detail::call(std::as_const(key_of), item));
    };
    if (!order.enter()) return false;
    ++shared->drains;
    // The tables of all lanes double at about the same time.
    const bool in_memory = !shared->deferred && shared->memory.allows(2 * shared->memory.used());
    if (!in_memory) return defer(held, notes.maybe_first, order, key_at, sink);
    shared->block_is_begun = !order.ends_a_block();
    if (!insert(notes.maybe_first, order, key_at)) return false;
    const std::span<const std::uint32_t> firsts = notes.maybe_first.firsts();
    return emit_each(order, firsts.size(), [&](std::size_t i) NUMASTREAM_INLINE { return sink(held[firsts[i]]); });
  }

  bool insert(candidates& keys, const turn& order, const auto& key_at) {
    const bool one_lane = shared->keys_in_one_lane < most_in_one_lane;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (!one_lane && !order.enter(lane)) return false;
      if (const key_batch mine = keys.of_lane(lane); !mine.hashes.empty()) {
        auto& [seen, counted_bytes] = shared->by_lane[lane];
        seen.insert_all(mine, key_at);
        if (const std::size_t size = seen.size_in_bytes(); size > counted_bytes + 4096) {
          shared->memory.add(size - std::exchange(counted_bytes, size));
        }
      }
      if (!one_lane) order.leave(lane);
    }
    if (one_lane) {
      if (!order.is_midway()) shared->keys_in_one_lane += keys.places().size();
      shared->keys_in_one_lane < most_in_one_lane ? order.leave() : leave_all(order);
    }
    return true;
  }

  static void leave_all(const turn& order) noexcept {
    for (std::size_t lane = lanes; lane-- > 0;) order.leave(lane);
  }

  // From here on there is one lane again.
  [[gnu::noinline]] bool defer(auto& held, const candidates& keys, const turn& order, const auto& key_at, auto& sink) {
    if constexpr (!spillable<key_type>) {
      refuse_to_spill<key_type>("distinct", shared->memory.limit());
    } else if constexpr (!spilled_element<E>::possible) {
      refuse_to_spill<typename E::value>("distinct", shared->memory.limit());
    } else {
      if (!shared->deferred) {
        for (std::size_t lane = 1; lane < lanes && shared->keys_in_one_lane >= most_in_one_lane; ++lane) {
          if (!order.enter(lane)) return false;
        }
        move_keys_to_disk();
      }
      bytes key;
      bytes element;
      for (std::size_t i = 0; i < keys.places().size(); ++i, key.clear(), element.clear()) {
        const std::size_t place = keys.places()[i];
        key_at(place, [&]<class Found>(Found&& found) { key_set::put_key(key, std::forward<Found>(found)); });
        auto&& item = held[place];
        spilled_element<E>::put(element, item);
        shared->deferred->defer(keys.hash_at(i), key, element);
      }
      // Waiting ever longer keeps the time linear, and an endless stream still reaches its `limit`.
      if (shared->drains >= 4 * shared->resolved_at || order.ends_input() ||
          (shared->block_is_begun && order.ends_a_block())) {
        if (!resolve(order, sink)) return false;
      } else if (order.ends_a_block()) {
        shared->deferred->end_block();
      }
      order.leave();
      return true;
    }
  }

  void move_keys_to_disk() {
    deferred_keys& deferred = shared->deferred.emplace(shared->owner, shared->memory.limit());
    for (lane_state& lane : shared->by_lane) {
      lane.seen.for_each([&](std::uint64_t hash, std::span<const std::byte> key) { deferred.add_seen(hash, key); });
      lane.seen.release();
    }
    shared->resolved_at = shared->drains;
  }

  bool resolve(const turn& order, auto& sink) {
    shared->resolved_at = shared->drains;
    key_set& seen = shared->by_lane[0].seen;
    const auto clear = [&] { seen.release(); };
    const auto insert = [&](std::uint64_t hash, std::span<const std::byte> key) { return seen.insert(hash, key); };
    const auto emit = [&](std::span<const std::byte> element) { return spilled_element<E>::emit(element, sink); };
    const auto end_block = [&] { return order.at().end_late_block(); };
    const auto wanted = [&] { return order.at().wanted(); };
    shared->block_is_begun = !order.ends_a_block();
    return shared->deferred->resolve({clear, insert}, {emit, end_block, wanted});
  }

  Key key_of;
  std::shared_ptr<shared_state> shared{};
};

}  // namespace numastream::detail
