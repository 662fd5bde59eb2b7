#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/pipeline/paged_elements.hpp"

namespace numastream::detail {

/// The gate of a carry rule across ranks. A rank cannot wait for the lower ones to take their turns, so in each round:
///
///     1. Workers set the batches of this rank's blocks aside in pages, and summarise them.
///     2. Every rank sends the sum of its summaries to all others, and advances its rule past the lower ranks.
///     3. Workers drain the batches in turn, as in one process.
///     4. The rule advances past the higher ranks.
template <node Upstream, class Rule>
struct rank_gate_node : gate_node<Upstream, Rule> {
  using gate = gate_node<Upstream, Rule>;
  using input = typename Upstream::output;
  using summary = typename Rule::summary;
  static constexpr detail::shape shape = gate::shape.with(&detail::shape::needs_rounds, true);
  static_assert(paged_elements<input>::can_hold,
                "numastream: across ranks this stage holds elements back, but these cannot be copied or may point into "
                "a reused buffer. Map them to a type that owns its data first");

  struct batch {
    std::size_t number;  // In the pages.
    std::size_t size;
    typename Rule::scratch notes;
    flush reason;
  };

  struct held_block {
    std::vector<batch> batches;
    summary sum{};
    bool goes_on = false;
    std::exception_ptr failure;  // What upstream threw. It is dropped if a batch ends the stream before it.
  };

  struct round_state {
    explicit round_state(const run& owner) : share(owner), wish(owner.ranks()->count(owner.seats()).total) {}

    memory_share share;
    std::size_t wish;
    std::optional<paged_elements<input>> pages;  // Empty once the rule passes everything on.
    std::atomic<std::size_t> batch_count = 0;
    std::size_t first_block = 0;
    std::vector<held_block> blocks;
    delivery summaries;
  };

  extent open(const run& owner) {
    const extent positions = gate::open(owner);
    current = std::make_shared<round_state>(owner);
    return positions;
  }

  [[nodiscard]] std::size_t round_size() const {
    return larger_wish(current->wish, detail::round_size(this->upstream));
  }

  void settle(rounds& round, interval positions) {
    rank_link& link = *round.ranks();
    const delivery previous = std::exchange(current->summaries, {});
    for (const chunk each : previous.chunks | std::views::drop(link.rank() + 1)) advance_past(each);
    current->wish = round.grown_size();
    current->pages.reset();
    if (this->rule.passes_all()) return detail::settle(this->upstream, round, positions);

    current->pages.emplace("a stage that carries state across ranks", current->share, round.owner());
    current->first_block = round.blocks().lo;
    current->blocks = std::vector<held_block>(round.blocks().size());
    execute_round(this->upstream, round, [&](const block& at) { return set_aside(at); });
    current->blocks.resize(round.blocks().size());  // The stream may have ended.
    current->pages->seal();

    const bytes own = summary_of_rank();
    current->summaries = link.all_gather({chunk_of(own)});
    for (std::size_t rank = 0; rank < link.rank(); ++rank) advance_past(current->summaries.chunks[rank]);
    this->order.start_at(current->first_block);
  }

  template <class Sink>
  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, Sink&& sink) {
    if constexpr (Rule::may_open_for_good) {
      if (!current->pages) return push_block(this->upstream, at, sink);
    }
    return this->drain_in_turn(at, sink, [&](const auto& drain) {
      held_block& own = current->blocks[at.index - current->first_block];
      for (batch& each : own.batches) {
        fetch(each, at.seat);
        if (!drain(each.reason)) return false;
      }
      if (own.failure) std::rethrow_exception(own.failure);
      return own.goes_on;
    });
  }

  bool set_aside(const block& at) {
    held_block& own = current->blocks[at.index - current->first_block];
    auto& held = this->seats[at.seat].held;
    auto& notes = this->seats[at.seat].notes;
    std::size_t count = 0;
    const auto add_batch = [&](flush reason) {
      if (reason == flush::midway && held.size() == 0) return true;
      const summary summed = this->rule.summarise(held, notes);
      const std::size_t number = current->batch_count++;
      auto& writer = current->pages->begin_block(number, at.seat);
      for (std::size_t i = 0, size = held.size(); i < size; ++i) paged_elements<input>::add(writer, held[i]);
      own.batches.push_back({number, held.size(), std::exchange(notes, {}), reason});
      own.sum += summed;
      count += held.size();
      held.clear();
      return count < this->rule.still_wanted();
    };
    const auto no_sink = [](auto&& /*item*/) { return false; };
    try {
      own.goes_on = this->template fill_and_drain_block<false>(at, no_sink, add_batch);
    } catch (...) {
      own.failure = std::current_exception();
      held.clear();
    }
    return own.goes_on;
  }

  /// Brings a batch back into a seat's buffer.
  void fetch(batch& wanted, std::size_t seat) {
    auto& held = this->seats[seat].held;
    this->seats[seat].notes = std::move(wanted.notes);
    current->pages->for_each_page(wanted.number, wanted.size, seat,
                                  [&]([[maybe_unused]] std::size_t first, std::size_t count, const auto& element_at) {
                                    if constexpr (gate::how == hold::in_place) {
                                      if (first == 0) held.start_at(std::addressof(element_at(0)));
                                    }
                                    if constexpr (gate::held_type::appends) {
                                      auto end = held.append(count);
                                      for (std::size_t i = 0; i < count; ++i) end.add(element_at(i));
                                    } else {
                                      for (std::size_t i = 0; i < count; ++i) held.add(element_at(i));
                                    }
                                    return true;
                                  });
  }

  /// The sum of the blocks' summaries, and then the last elements, if the rule looks back at those.
  bytes summary_of_rank() {
    summary sum{};
    for (const held_block& each : current->blocks) sum += each.sum;
    bytes out;
    out.append(&sum, sizeof sum);
    if constexpr (Rule::looks_back) {
      std::size_t skipped = sum - std::min(sum, this->rule.reach());
      for (const batch& each : current->blocks | std::views::transform(&held_block::batches) | std::views::join) {
        if (skipped < each.size) pack_from(skipped, each, out);
        skipped -= std::min(skipped, each.size);
      }
    }
    return out;
  }

  void pack_from(std::size_t start, const batch& from, bytes& out) {
    current->pages->for_each_page(from.number, from.size, 0,
                                  [&](std::size_t first, std::size_t count, const auto& element_at) {
                                    for (std::size_t i = start - std::min(start, first); i < count; ++i) {
                                      const auto& item = element_at(i);
                                      if constexpr (std::same_as<kept_t<input>, typename input::value>) {
                                        pack(out, item);
                                      } else {
                                        pack(out, kept_t<input>(item));
                                      }
                                    }
                                    return true;
                                  });
  }

  void advance_past(chunk sent) {
    summary sum{};
    consume(sent, &sum, sizeof sum);
    if constexpr (Rule::looks_back) {
      holding<element<kept_t<input>&&>, hold::by_value> last;
      while (last.size() < std::min(sum, this->rule.reach())) last.add(unpack<kept_t<input>>(sent));
      this->rule.advance(sum, last, false);
    } else {
      this->rule.advance(sum, sent, false);
    }
  }

  std::shared_ptr<round_state> current{};
};

}  // namespace numastream::detail
