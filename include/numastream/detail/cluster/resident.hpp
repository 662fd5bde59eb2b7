#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/travel.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/to_array.hpp"

namespace numastream::detail {

/// An array whose consecutive parts lie on the ranks, as an indexed source. The terminal's blocks need not end where
/// the parts do, so a rank borrows from the others what it lacks before and after its own.
template <class E>
class resident_array : public source {
  using item = typename E::value;

 public:
  using output = E;
  static constexpr detail::shape shape{.needs_rounds = true, .across_ranks = true};

  [[nodiscard]] static std::size_t round_size() noexcept { return endless; }

  /// Collective.
  extent serve(placed_array<item> own, rank_link& link) {
    const tally elements = link.count(own.size());
    own_ = {elements.before, std::move(own)};
    return {.size = elements.total};
  }

  void settle(rounds& round, interval wanted) {
    rank_link& link = *round.ranks();
    const std::vector<std::size_t> los = link.all_gather(wanted.lo);
    const std::vector<std::size_t> his = link.all_gather(wanted.hi);
    std::vector<bytes> lent(link.size());
    round.owner().for_each_task(link.size(), [&](std::size_t rank) {
      if (rank == link.rank()) return;
      const interval asked = interval{los[rank], his[rank]}.within(own_.positions());
      for (std::size_t at = asked.lo; at < asked.hi; ++at) pack(lent[rank], own_.items[at - own_.first]);
    });
    std::vector<chunk_list> outgoing;
    outgoing.reserve(lent.size());
    for (const bytes& each : lent) outgoing.push_back({chunk_of(each)});
    const delivery borrowed = link.exchange(outgoing);
    const auto mine = borrowed.chunks.begin() + static_cast<std::ptrdiff_t>(link.rank());
    before_ = unpacked(wanted.lo, {borrowed.chunks.begin(), mine}, round.owner());
    after_ = unpacked(std::max(wanted.lo, own_.positions().hi), {mine, borrowed.chunks.end()}, round.owner());
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    home found;
    visit(*this, {position, position + 1}, [&](const item* first, std::size_t) { return found.address = first, true; });
    return found;
  }

  void account(const block& at, std::size_t lo, std::size_t hi) const {
    visit(*this, {lo, hi},
          [&](const item* first, std::size_t count) { return at.note_read(first, count * sizeof(item)), true; });
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) {
    return visit(*this, {lo, hi}, [&](item* first, std::size_t count) NUMASTREAM_INLINE {
      for (std::size_t i = 0; i < count; ++i) {
        if (!sink(std::move(first[i]))) return false;
      }
      return true;
    });
  }

 private:
  struct stretch {
    std::size_t first = 0;
    placed_array<item> items;

    [[nodiscard]] interval positions() const noexcept { return {first, first + items.size()}; }
  };

  static stretch unpacked(std::size_t first, chunk_list chunks, const run& owner) {
    unpacking_node<item> node{{}, std::move(chunks)};
    return {first, to_array<item>(node, owner.internal())};
  }

  template <class Self, class Action>
  NUMASTREAM_INLINE static bool visit(Self& self, interval wanted, const Action& action) {
    for (auto* each : {&self.before_, &self.own_, &self.after_}) {
      const interval part = wanted.within(each->positions());
      if (!part.empty() && !action(each->items.data() + (part.lo - each->first), part.size())) return false;
    }
    return true;
  }

  stretch before_;
  stretch own_;
  stretch after_;
};

}  // namespace numastream::detail
