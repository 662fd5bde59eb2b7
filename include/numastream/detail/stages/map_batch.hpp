#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

template <class Node>
concept gathers_into_spans =
    !std::same_as<value_of<Node>, bool> &&
    (hold_by_copy<typename Node::output>() == hold::by_value || hold_by_copy<typename Node::output>() == hold::as_text);

template <class Function, class Node, class Out = typename mapped<Function, typename Node::output>::value>
concept maps_in_batches = requires(const Function& function, std::span<const value_of<Node>> in, std::span<Out> out) {
  function.batch(in, out);
} && std::default_initializable<Out> && (offers_spans<Node> || gathers_into_spans<Node>);

/// `map` for a function with `batch(span<const In>, span<Out>)`.
template <node Upstream, class Function>
struct map_batch_node : stage<Upstream> {
  using input = typename Upstream::output;
  using result = typename mapped<Function, input>::value;
  using output = element<result&&, typename mapped<Function, input>::views>;
  static constexpr std::size_t batch_size = 256;

  struct workspace {
    holding<input, offers_spans<Upstream> ? hold::by_pointer : hold_by_copy<input>()> held;
    std::unique_ptr<result[]> results;  // NOLINT(modernize-avoid-c-arrays): a vector<bool> is no span.
  };

  extent open(const run& owner) {
    seats = per_seat<workspace>(owner);
    return this->upstream.open(owner);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    workspace& own = seats[at.seat];
    if (!own.results) own.results = std::make_unique<result[]>(batch_size);  // NOLINT(modernize-avoid-c-arrays)
    const auto map_all = [&](std::span<const value_of<Upstream>> inputs) NUMASTREAM_INLINE {
      const std::span<result> results(own.results.get(), inputs.size());
      if (!inputs.empty()) std::as_const(function).batch(inputs, results);
      for (result& each : results) {
        if (!sink(std::move(each))) return false;
      }
      return true;
    };
    if constexpr (offers_spans<Upstream>) {
      for (; lo < hi; lo += batch_size) {
        if (!map_all(this->upstream.span_of(lo, std::min(hi, lo + batch_size)))) return false;
      }
      return true;
    } else {
      const auto fill = [&](const block& upstream_at, const auto& flush_now) {
        return this->upstream.push(upstream_at, lo, hi, [&](reference_of<Upstream> item) {
          own.held.add(static_cast<reference_of<Upstream>>(item));
          return (own.held.size() < batch_size && !own.held.full()) || flush_now();
        });
      };
      own.held.clear();
      return fill_and_drain(at, fill, [&](flush /*reason*/) {
        const bool more = map_all(own.held.values());
        own.held.clear();
        return more;
      });
    }
  }

  Function function;
  per_seat<workspace> seats{};
};

}  // namespace numastream::detail
