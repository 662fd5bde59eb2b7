#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/prefetch.hpp"
#include "numastream/detail/exchange/partitioned_set.hpp"
#include "numastream/detail/exchange/round_size.hpp"
#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/paged_elements.hpp"
#include "numastream/detail/stages/recent_keys.hpp"
#include "numastream/detail/stages/round_blocks.hpp"

namespace numastream::detail {

/// Stands in for `paged_elements` where the elements lie side by side in their source, and can wait there.
template <class E>
struct elements_in_place {
  using reference = typename E::reference;

  [[nodiscard]] home home_of(std::size_t number) const noexcept {
    return {.address = start_of(number) + ((*blocks)[number].size / 2)};
  }
  [[nodiscard]] auto* start_of(std::size_t number) const noexcept { return source + (*blocks)[number].positions.lo; }

  template <class Visit>
  bool for_each_page(std::size_t number, std::size_t size, std::size_t /*seat*/, const Visit& visit) const {
    owner->traffic().note(access::read, start_of(number), size * sizeof *source);
    return visit(0, size, [first = start_of(number)](std::size_t i) NUMASTREAM_INLINE -> reference {
      return static_cast<reference>(first[i]);
    });
  }

  std::remove_reference_t<reference>* source;
  round_blocks* blocks;
  const run* owner;
};

/// One round of `distinct` over partitioned keys:
///
///     1. the blocks' elements are set aside: in pages, or `InPlace` in their source
///     2. their keys go to the partitions, which answer whether each is new
///     3. each block hands on the elements whose keys were
template <class E, class K, bool InPlace>
class distinct_round {
  using elements = std::conditional_t<InPlace, elements_in_place<E>, paged_elements<E>>;

 public:
  distinct_round(std::size_t blocks, memory_share& share, const run& owner)
    requires(!InPlace)
      : blocks_(blocks), waiting_("distinct", share, owner) {}
  /// The element at position 0 is `*source`. `recent` keeps repeats out of the exchange.
  distinct_round(std::size_t blocks, const std::remove_reference_t<typename E::reference>* source,
                 per_seat<recent_keys<K>>& recent, const run& owner)
    requires InPlace
      : blocks_(blocks), waiting_{const_cast<decltype(elements::source)>(source), &blocks_, &owner}, recent_(&recent) {}

  /// Step 1 fills these two in.
  round_blocks& blocks() noexcept { return blocks_; }
  elements& waiting() noexcept { return waiting_; }

  /// Step 2. Collective.
  template <class Key>
  distinct_round_bytes resolve(partitioned_set<K>& seen, const Key& key_of, bool is_last) {
    const run::phase exchanging(seen.items().owner(), phase_names::exchange);
    distinct_round_bytes sizes{.keys_before = seen.items().length()};
    if constexpr (!InPlace) sizes.others = waiting_.seal();
    const std::size_t tasks = blocks_.cut_into_tasks(
        seen.items().partitions(), [&](std::size_t number) { return waiting_.home_of(number); }, seen.items().owner());
    answers_.emplace(tasks, seen.items());
    const auto home_of = [&](std::size_t task) {
      const interval own = blocks_.blocks_of(task);
      return waiting_.home_of(own.lo + (own.size() / 2));
    };
    seen.items().owner().for_each_task_near(
        tasks, home_of, [&](std::size_t task, std::size_t seat) { send_task(task, seat, seen, key_of); });
    sizes.others += answers_->end_sending();
    seen.deliver();
    sizes.keys_sent = seen.items().length() - sizes.keys_before;
    if constexpr (!InPlace) waiting_.leave_room();
    seen.answer(*answers_, is_last);
    answers_->deliver(seen.items());
    if (is_last) seen.items().share().trim_pools_at_end(seen.items().owner());
    sizes.keys_after = seen.items().length();
    return sizes;
  }

  /// Step 3, for the block with this number.
  template <class Sink>
  bool emit(std::size_t number, const block& at, Sink& sink) {
    if (!blocks_.is_reached(number)) return false;
    const round_blocks::waiting_block& own = blocks_[number];
    const bit_list& is_new = answers_->of_task(own.task);
    const auto emit_page = [&](std::size_t first, std::size_t count, const auto& element_at) {
      return in_pieces(at, 0, count, [&, start = own.first_in_task + first](std::size_t from, std::size_t to) {
        std::array<std::uint16_t, longest_piece> firsts;
        const std::size_t size = is_new.list(start + from, start + to, firsts.data());
        return in_burst(sink, 0, size, [&, from](auto&& near, std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
          for (; lo < hi; ++lo) {
            if (!near(element_at(from + firsts[lo]))) return false;
          }
          return true;
        });
      });
    };
    return waiting_.for_each_page(number, own.size, at.seat, emit_page) && blocks_.goes_on_after(number);
  }

 private:
  template <class Key>
  void send_task(std::size_t task, std::size_t seat, partitioned_set<K>& seen, const Key& key_of) {
    seen.begin_task(task, seat);
    answers_->begin_task(task, seat);
    const interval own = blocks_.blocks_of(task);
    for (std::size_t number = own.lo; number < own.hi; ++number) {
      if constexpr (InPlace) (*recent_)[seat].begin_block(blocks_[number].positions);
      std::size_t sent = 0;
      std::exception_ptr failure;
      const auto send_page = [&](std::size_t /*first*/, std::size_t count, const auto& element_at) {
        for (std::size_t lo = 0; lo < count && !failure; lo += longest_piece) {
          seen.items().owner().stop()();
          const auto with_key = [&key_of, element_at, lo](std::size_t i, auto&& action) NUMASTREAM_INLINE {
            auto&& item = element_at(lo + i);
            prefetch_ahead_of(item);
            return action(detail::call(key_of, item));
          };
          sent += send_piece(seat, seen, std::min(count - lo, longest_piece), with_key, failure);
        }
        return !failure;
      };
      if (waiting_.for_each_page(number, blocks_[number].size, seat, send_page)) continue;
      blocks_[number].size = sent;
      return blocks_.end_after(number, failure);
    }
  }

  /// Returns how many elements it got through, which is `count` unless there is a `failure`.
  template <class WithKey>
  std::size_t send_piece(std::size_t seat, partitioned_set<K>& seen, std::size_t count, const WithKey with_key,
                         std::exception_ptr& failure) {
    std::array<std::uint16_t, longest_piece> partitions;
    typename partitioned_set<K>::sender send(seen, seat);
    std::size_t done = 0;
    try {
      if constexpr (InPlace) {
        recent_keys<K>& recent = (*recent_)[seat];
        const auto send_unless_recent =
            [&, none = answers_->no_partition()]<class Found>(Found&& key)
                NUMASTREAM_INLINE { return recent.is_repeat(key) ? none : send(std::forward<Found>(key)); };
        for (; done < count && !recent.is_bypassed(); ++done) partitions[done] = with_key(done, send_unless_recent);
      }
      for (; done < count; ++done) partitions[done] = with_key(done, send);
    } catch (...) {
      failure = std::current_exception();
    }
    answers_->note_sent({partitions.data(), done}, seat);
    return done;
  }

  round_blocks blocks_;
  elements waiting_;
  per_seat<recent_keys<K>>* recent_ = nullptr;
  std::optional<answers> answers_;
};

}  // namespace numastream::detail
