#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/travel.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/stages/enumerate.hpp"
#include "numastream/detail/stages/while.hpp"

// The stages that carry state from block to block. Ranks cannot take turns as workers do. Instead each holds its blocks
// of a round, all decide together what passes, and then the workers hand that on.
namespace numastream::detail {

template <class E, class Rule>
struct alignas(64) held_block {
  holding<E> held;
  typename Rule::scratch notes;
  std::size_t first = 0;       ///< How many elements the stream has before this block's.
  std::exception_ptr failure;  ///< What upstream threw after these elements.

  [[nodiscard]] interval numbers() const noexcept { return {first, first + held.size()}; }
};

/// What holding an element takes beyond its slot.
template <class E>
std::size_t held_beside(const typename E::value& item) noexcept {
  if constexpr (best_hold<E>() == hold::as_text) return item.size();
  return E::stable ? 0 : detail::heap_bytes<false>(item);
}

/// The defaults of a rule across ranks. `Local` is the rule of one process, whose shape, output and `admit` it shares.
template <class Local>
struct shared_rule : Local {
  /// A block that holds this many elements, after `earlier` in other rounds, is the stream's last.
  [[nodiscard]] static std::size_t enough(std::size_t /*earlier*/) noexcept { return endless; }
  /// Collective: looks at this rank's blocks of the round.
  static void decide(auto /*blocks*/, rounds& /*round*/) {}
  static bool pass_on(auto& own, const turn& order, auto& sink) {
    return emit(order, own.held, 0, own.held.size(), sink);
  }
};

/// It is opened as the gate of one process is, so that the terminal cuts the same blocks.
template <node Upstream, class Rule>
struct shared_gate : gate_node<Upstream, Rule> {
  using input = typename Upstream::output;
  static_assert(best_hold<input>() != hold::not_at_all,
                "numastream: across ranks this stage holds elements back, but these cannot be copied or may point into "
                "a reused buffer. Map them to a type that owns its data first");

  [[nodiscard]] static std::size_t round_size() noexcept { return endless; }

  void settle(rounds& round, interval /*positions*/) {
    first_block = round.blocks().lo;
    blocks.clear();
    blocks.resize(round.blocks().size());
    const std::size_t enough = this->rule.enough(seen);
    execute_round(this->upstream, round, [&](const block& at) {
      held_block<input, Rule>& own = blocks[at.index - first_block];
      try {
        return push_block(this->upstream, at, [&](reference_of<Upstream> item) {
          if (!this->rule.admit(own.notes, item)) return false;
          // A block cannot be handed on in parts here, and may be a whole compressed file.
          if (own.held.full()) [[unlikely]]
            note_kept(own.held.item_size + held_beside<input>(item));
          own.held.add(static_cast<reference_of<Upstream>>(item));
          return own.held.size() < enough;
        });
      } catch (...) {
        own.failure = std::current_exception();  // It is dropped if a later stage ends the stream before it.
        return false;
      }
    });
    blocks.resize(round.blocks().size());
    std::size_t held = 0;
    for (auto& each : blocks) each.first = std::exchange(held, held + each.held.size());
    const tally elements = round.ranks()->count(held);
    for (auto& each : blocks) each.first += seen + elements.before;
    seen += elements.total;
    this->rule.decide(std::span(blocks), round);
  }

  template <class Sink>
  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, Sink&& sink) {
    held_block<input, Rule>& own = blocks[at.index - first_block];
    if (!this->rule.pass_on(own, turn({}, at, flush::block_end), sink)) return false;
    if (own.failure) std::rethrow_exception(own.failure);
    return true;
  }

  std::vector<held_block<input, Rule>> blocks{};
  std::size_t first_block = 0;
  std::size_t seen = 0;
};

/// Hands on the block's elements whose numbers in the stream are `wanted`.
template <class Block, class Sink>
bool emit_numbers(Block& own, interval wanted, const turn& order, Sink& sink) {
  const interval part = wanted.within(own.numbers());
  return emit(order, own.held, part.lo - own.first, part.hi - own.first, sink);
}

template <class E>
struct shared_limit : shared_rule<limit_rule<E>> {
  [[nodiscard]] std::size_t enough(std::size_t earlier) const noexcept { return this->count - earlier; }

  bool pass_on(auto& own, const turn& order, auto& sink) const {
    return emit_numbers(own, {0, this->count}, order, sink) && own.numbers().hi < this->count;
  }
};

template <class E>
struct shared_skip : shared_rule<skip_rule<E>> {
  bool pass_on(auto& own, const turn& order, auto& sink) const {
    return emit_numbers(own, {this->remaining, endless}, order, sink);
  }
};

template <class E>
struct shared_step : shared_rule<step_rule<E>> {
  bool pass_on(auto& own, const turn& order, auto& sink) const {
    return emit_each(order, own.held.size(),
                     [&](std::size_t i) { return (own.first + i) % this->stride != 0 || sink(own.held[i]); });
  }
};

template <class E>
struct shared_enumerate : shared_rule<enumerate_rule<E>> {
  static bool pass_on(auto& own, const turn& order, auto& sink) {
    std::size_t next = own.first;
    auto numbered_sink = numbering<E>(next, sink);
    return emit(order, own.held, 0, own.held.size(), numbered_sink);
  }
};

template <class E, class Predicate>
struct shared_drop_while : shared_rule<drop_while_rule<E, Predicate>> {
  bool admit(auto& notes, looked_at<E> item) const {
    return dropped != endless || drop_while_rule<E, Predicate>::admit(notes, item);
  }

  void decide(auto blocks, rounds& round) {
    if (dropped != endless) return;
    const auto own = std::ranges::find_if(blocks, [](const auto& each) { return each.notes.ended; });
    const std::size_t first_kept = own == blocks.end() ? endless : own->first + own->notes.prefix;
    dropped = std::ranges::min(round.ranks()->all_gather(first_kept));
    if (dropped != endless && dropped == first_kept && own->notes.failure) std::rethrow_exception(own->notes.failure);
  }
  bool pass_on(auto& own, const turn& order, auto& sink) const {
    return emit_numbers(own, {dropped, endless}, order, sink);
  }

  std::size_t dropped = endless;
};

template <class E>
shared_limit<E> share_rule(limit_rule<E> rule) {
  return {{std::move(rule)}};
}
template <class E>
shared_skip<E> share_rule(skip_rule<E> rule) {
  return {{std::move(rule)}};
}
template <class E>
shared_step<E> share_rule(step_rule<E> rule) {
  return {{std::move(rule)}};
}
template <class E>
shared_enumerate<E> share_rule(enumerate_rule<E> rule) {
  return {{std::move(rule)}};
}
template <class E, class Predicate>
shared_rule<take_while_rule<E, Predicate>> share_rule(take_while_rule<E, Predicate> rule) {
  return {std::move(rule)};
}
template <class E, class Predicate>
shared_drop_while<E, Predicate> share_rule(drop_while_rule<E, Predicate> rule) {
  return {{std::move(rule)}};
}

template <node Upstream, class Rule>
shared_gate<Upstream, Rule> make_shared_gate(Upstream upstream, Rule rule) {
  return {make_gate(std::move(upstream), std::move(rule))};
}

}  // namespace numastream::detail
