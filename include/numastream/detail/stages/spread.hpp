#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/stages/flat_map.hpp"

namespace numastream::detail {

/// True if a few elements' inner streams can all be made at once, and then cut anywhere.
template <class Upstream, class Function>
concept spreadable =
    flattening<Function, typename Upstream::output>::inner_node::shape.indexed() && Upstream::shape.at_most_one &&
    !Upstream::shape.sequenced && (best_hold<typename Upstream::output>() <= hold::by_value);

/// True if nobody could tell that they were: the ranges are there already, and no callback makes or reads them.
template <class Upstream, class Function, class Types = flattening<Function, typename Upstream::output>>
concept spreads_unobserved =
    Types::is_part_of_element && Upstream::output::stable && Upstream::shape.indexed() && !Upstream::shape.is_watched &&
    (container<std::remove_cvref_t<typename Types::result>> || std::ranges::contiguous_range<typename Types::result>);

/// `flat_map` that, given only a few elements, lays their inner streams end to end as its own positions,
/// so that all workers share them.
template <node Upstream, class Function>
struct spread_node : flat_map_node<Upstream, Function> {
  using base = flat_map_node<Upstream, Function>;
  using inner_node = typename base::types::inner_node;
  static constexpr std::size_t few = 256;

  struct part {
    holding<typename Upstream::output> outer;  // The inner stream may refer to it.
    std::optional<inner_node> inner;
    std::size_t end = 0;
    std::exception_ptr failure;
  };

  extent open(const run& owner) {
    const extent outer = base::open(owner);
    if (outer.size == 0 || outer.size > few || owner.is_internal()) return outer;
    parts = std::make_shared<std::vector<part>>(outer.size);
    make_inner_streams(owner);
    std::size_t total = 0;
    for (part& each : *parts) {
      // A failure takes one position, and is thrown when that is reached.
      if (!failure) total += std::min(each.failure ? 1 : each.end, endless - total);
      if (!failure) failure = each.failure;
      each.end = total;
    }
    return {.size = total};
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    if (!parts) return base::home_of(position);
    home found;
    visit(position, position + 1, [&](part& each, std::size_t lo, std::size_t /*hi*/) {
      if (!each.failure) found = each.inner->home_of(lo);
      return true;
    });
    return found;
  }

  void account(const block& at, std::size_t lo, std::size_t hi) {
    if (!parts) return base::account(at, lo, hi);
    visit(lo, hi, [&](part& each, std::size_t from, std::size_t to) {
      if (!each.failure) each.inner->account(at, from, to);
      return true;
    });
  }

  [[nodiscard]] std::size_t round_size() const { return parts ? endless : base::round_size(); }
  void settle(rounds& round, interval positions) {
    if (!parts) base::settle(round, positions);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    if (!parts) return base::push(at, lo, hi, sink);
    if (failure && !at.ordered) std::rethrow_exception(failure);
    return visit(lo, hi, [&](part& each, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
      if (each.failure) std::rethrow_exception(each.failure);
      return push_inner_step(*each.inner, at, from, to, sink);
    });
  }

  /// Every rank makes them all, and the ranks share their contents.
  void make_inner_streams(const run& owner) {
    const block_plan one_each({.size = parts->size()}, block_order::any, 1);
    if constexpr (Upstream::shape.needs_rounds) {
      const run unreported = owner.internal();
      rounds whole = rounds_of(this->upstream, unreported, one_each);
      whole.next();
      this->upstream.settle(whole, {0, parts->size()});
    }
    std::atomic<std::size_t> failed_at = endless;
    owner.execute(one_each, locator_of(this->upstream), [&](const block& at) {
      part& own = (*parts)[at.index];
      if (at.index > failed_at) return true;
      try {
        push_block(this->upstream, at, [&](reference_of<Upstream> item) {
          own.outer.add(static_cast<reference_of<Upstream>>(item));
          own.inner.emplace(inner_node_of(detail::call(std::as_const(this->function), own.outer[0])));
          own.end = own.inner->open(owner).size;
          return true;
        });
      } catch (...) {
        own.failure = std::current_exception();
        failed_at = at.index;
      }
      return true;
    });
  }

  template <class Visit>
  NUMASTREAM_INLINE bool visit(std::size_t lo, std::size_t hi, const Visit& action) const {
    auto each = std::partition_point(parts->begin(), parts->end(), [lo](const part& p) { return p.end <= lo; });
    for (; lo < hi; ++each) {
      const std::size_t start = each == parts->begin() ? 0 : each[-1].end;
      const std::size_t end = std::min(hi, each->end);
      if (lo < end && !action(*each, lo - start, end - start)) return false;
      lo = end;
    }
    return true;
  }

  std::shared_ptr<std::vector<part>> parts{};
  std::exception_ptr failure{};
};

}  // namespace numastream::detail
