#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/folding.hpp"
#include "numastream/detail/cluster/resident.hpp"
#include "numastream/detail/sort/sorted.hpp"

namespace numastream::detail {

/// An element's first block and its number after that. It breaks ties, which keeps the sort stable, and spreads equal
/// elements over the ranks.
using sort_place = std::pair<std::size_t, std::size_t>;

/// The order of a barrier that only keeps its elements.
struct encounter_order {
  bool operator()(const auto& /*a*/, const auto& /*b*/) const noexcept { return false; }
};

template <class E>
struct keeping_fold : per_block_fold<std::vector<kept_element<kept_t<E>>>> {
  NUMASTREAM_INLINE static void add(std::vector<kept_element<kept_t<E>>>& kept, typename E::reference item) {
    if (kept.size() == kept.capacity()) note_kept(kept.size() * sizeof kept[0]);
    kept.push_back({kept_t<E>(static_cast<typename E::reference>(item))});
    if constexpr (!std::is_trivially_destructible_v<kept_t<E>>) note_kept(detail::heap_bytes(kept.back().value));
  }
};

/// A sample sort over the ranks: they agree on splitters, each element goes to the rank whose range it falls in, and
/// that sorts what it gets as one process does.
template <class T, class Less>
class sort_exchange {
 public:
  sort_exchange(const Less& less, rank_link& link, const run& owner) : less_(less), link_(link), owner_(owner) {}

  /// `runs` are this rank's elements: pairs of a block's number and a vector of things with a `value`.
  template <class Runs>
  placed_array<T> operator()(Runs runs) {
    choose_splitters(runs);
    const delivery arrived = send(std::move(runs));
    std::vector<std::pair<std::size_t, chunk>> by_block;
    for (chunk each : arrived.chunks) {
      const auto number = unpack<std::size_t>(each);
      by_block.emplace_back(number, each);
    }
    std::ranges::sort(by_block, {}, [](const auto& each) { return each.first; });
    unpacking_node<T> own;
    for (const auto& [number, each] : by_block) own.chunks.push_back(each);
    if constexpr (std::same_as<Less, encounter_order>) {
      return to_array<T>(own, owner_.internal());
    } else {
      return sorted_array<T>(own, less_, owner_.internal());
    }
  }

 private:
  static constexpr std::size_t samples_per_rank = 512;

  template <class Runs>
  void choose_splitters(const Runs& runs) {
    std::size_t count = 0;
    for (const auto& [number, items] : runs) count += items.size();
    const std::size_t stride = (link_.count(count).total / (samples_per_rank * link_.size())) | 1U;
    bytes own;
    std::size_t next = stride / 2;
    for (const auto& [number, items] : runs) {
      for (; next < items.size(); next += stride) {
        pack(own, sort_place(number, next));
        pack(own, items[next].value);
      }
      next -= items.size();
    }
    const delivery all = link_.all_gather({chunk_of(own)});
    for (chunk in : all.chunks) {
      while (!in.empty()) samples_.push_back({unpack<sort_place>(in), unpack<T>(in)});
    }
    std::vector<const sample*> order;
    order.reserve(samples_.size());
    for (const sample& each : samples_) order.push_back(&each);
    std::ranges::sort(order, [&](auto* a, auto* b) { return a != b && comes_before(*a, b->value, b->place); });
    for (std::size_t rank = 1; rank < link_.size() && !order.empty(); ++rank) {
      splitters_.push_back(order[order.size() * rank / link_.size()]);
    }
  }

  template <class Runs>
  delivery send(Runs runs) const {
    std::vector<std::vector<bytes>> buckets(runs.size());
    owner_.for_each_task(runs.size(), [&](std::size_t index) {
      const std::size_t number = runs[index].first;
      const auto items = std::move(runs[index].second);
      buckets[index].resize(link_.size());
      for (std::size_t i = 0; i < items.size(); ++i) {
        const auto after = std::ranges::partition_point(
            splitters_, [&](const sample* splitter) { return comes_before(*splitter, items[i].value, {number, i}); });
        bytes& out = buckets[index][static_cast<std::size_t>(after - splitters_.begin())];
        if (out.empty()) pack(out, number);
        pack(out, items[i].value);
      }
    });
    std::vector<chunk_list> outgoing(link_.size());
    for (const std::vector<bytes>& of_run : buckets) {
      for (std::size_t rank = 0; rank < of_run.size(); ++rank) {
        if (!of_run[rank].empty()) outgoing[rank].push_back(chunk_of(of_run[rank]));
      }
    }
    return link_.exchange(outgoing);
  }

  struct sample {
    sort_place place;
    T value;
  };

  [[nodiscard]] bool comes_before(const sample& first, const T& value, sort_place place) const {
    return first.place < place ? !less_(value, first.value) : less_(first.value, value);
  }

  const Less& less_;
  rank_link& link_;
  const run& owner_;
  std::vector<sample> samples_;
  std::vector<const sample*> splitters_;
};

/// A `top_fold` whose blocks are the same on every rank.
template <class E, class Less>
struct shared_top_fold : top_fold<E, Less> {
  static std::size_t smallest_block(std::size_t size, const run& /*owner*/) { return size / 256; }
};

/// `sorted` across ranks, or with `encounter_order` the barrier before `reversed`.
/// `Local` is the node of one process, whose output it shares, since later stages cut their blocks by that.
template <class Local, class Less, node Upstream = decltype(Local::upstream)>
struct shared_barrier : resident_array<typename Local::output> {
  using input = typename Upstream::output;
  using item = kept_t<input>;
  static constexpr std::size_t most_selected = 16384;

  extent open(const run& owner) {
    if constexpr (std::movable<item>) {
      if (wanted <= most_selected) {
        return exchange(shared_top_fold<input, Less>{{less, std::max<std::size_t>(wanted, 1)}}, true, owner);
      }
    }
    return exchange(keeping_fold<input>(), false, owner);
  }

  /// Only each rank's first `count` elements need travel.
  auto limited_to(std::size_t count) && {
    wanted = count;
    return truncate_node<shared_barrier>{{std::move(*this)}, count};
  }

  template <fold Fold>
  extent exchange(const Fold& fold, bool merges, const run& owner) {
    const extent positions = open_for(upstream, fold, owner);
    require_an_end<Upstream>(positions);
    rounds round = rounds_of(upstream, owner, plan_for<Upstream>(owner, positions, block_order::any));
    std::vector<std::pair<std::size_t, result_of<Fold>>> runs;
    while (round.next(round_size(upstream))) {
      const merging selecting = round.ordered() ? merging::adjacent : merging::in_tree;
      forest kept(fold, merges ? selecting : merging::never, round.plan().count());
      kept.add_round(upstream, round);
      for (auto& each : kept.trees) runs.emplace_back(each->blocks.lo, fold.finish(std::move(each->state), owner));
    }
    return this->serve(sort_exchange<item, Less>(less, *link, owner)(std::move(runs)), *link);
  }

  Upstream upstream;
  Less less;
  rank_link* link;
  std::size_t wanted = endless;
};

}  // namespace numastream::detail
