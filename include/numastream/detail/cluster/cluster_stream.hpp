#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "numastream/detail/cluster/cluster_terminals.hpp"
#include "numastream/detail/cluster/gates.hpp"
#include "numastream/detail/cluster/world.hpp"
#include "numastream/detail/sources/across.hpp"
#include "numastream/stream.hpp"

namespace numastream {

/// A pipeline whose source is shared among the ranks of a `cluster`: what `stream::across` returns.
/// Its members are `stream`'s. Every rank calls the terminal, and gets the result that one process would.
template <detail::node Node>
class [[nodiscard("a stream does nothing until a terminal, such as for_each or to_vector, runs it")]] cluster_stream
    : public detail::cluster_terminals<Node> {
  using element = typename Node::output;
  using detail::cluster_terminals<Node>::link_;
  using detail::cluster_terminals<Node>::local_;

 public:
  using detail::cluster_terminals<Node>::cluster_terminals;

  // Controls.

  /// Runs with this executor's policy, on those of its CPUs that fall to this rank.
  cluster_stream on(const executor& workers) { return next(local_.on(workers)); }
  /// Each rank uses its calling thread alone.
  cluster_stream sequential() { return next(local_.sequential()); }
  cluster_stream unordered() { return next(local_.unordered()); }
  cluster_stream grain(element_count positions) { return next(local_.grain(positions)); }
  /// Adds what all ranks read to `report`, and a row for each.
  cluster_stream measure(locality_report& report) { return next(local_.measure(report)); }
  cluster_stream named(std::string name) { return next(local_.named(std::move(name))); }
  /// A stop on any rank stops them all.
  cluster_stream stop_on(std::stop_token token) { return next(local_.stop_on(std::move(token))); }
  /// Follows this rank's own share.
  template <std::invocable<const progress_report&>... Report>
  cluster_stream progress(Report... report) {
    return next(local_.progress(std::move(report)...));
  }

  // Stages that each rank runs on its own.

  template <callback Predicate>
  auto filter(Predicate predicate) {
    return next(local_.filter(std::move(predicate)));
  }
  template <callback Function>
  auto map(Function function) {
    return next(local_.map(std::move(function)));
  }
  /// `errors` gets the failures of this rank's share.
  template <callback Function>
  auto try_map(Function function, error_log& errors) {
    return next(local_.try_map(std::move(function), errors));
  }
  template <callback Seed, callback Function>
  auto map_with(Seed seed, Function function) {
    return next(local_.map_with(std::move(seed), std::move(function)));
  }
  template <std::move_constructible Out = typename element::value, callback Function>
  auto map_multi(Function function) {
    return next(local_.template map_multi<Out>(std::move(function)));
  }
  template <callback Function>
  auto filter_map(Function function) {
    return next(local_.filter_map(std::move(function)));
  }
  template <callback Function>
  auto flat_map(Function function) {
    return next(local_.flat_map(std::move(function)));
  }
  template <callback Function>
  auto flat_map_parallel(Function function) {
    return next(local_.flat_map_parallel(std::move(function)));
  }
  template <callback Action>
  auto peek(Action action) {
    return next(local_.peek(std::move(action)));
  }

  // Stages for which the ranks confer, unless positions tell all.

  auto limit(element_count count) { return next(local_.limit(count)); }
  auto skip(element_count count) { return next(local_.skip(count)); }
  auto step_by(element_count step) { return next(local_.step_by(step)); }
  auto enumerate() { return next(local_.enumerate()); }
  template <callback Predicate>
  auto take_while(Predicate predicate) {
    return next(local_.take_while(std::move(predicate)));
  }
  template <callback Predicate>
  auto drop_while(Predicate predicate) {
    return next(local_.drop_while(std::move(predicate)));
  }
  auto reversed() { return next(local_.reversed()); }

  auto distinct() { return distinct_by(std::identity()); }
  /// Only keys travel.
  template <callback Key>
  auto distinct_by(Key key) {
    return next(local_.distinct_by(std::move(key)));
  }

  auto sorted(sort_order order = ascending) { return sorted_by(std::identity(), order); }
  template <callback Less>
  auto sorted(Less less) {
    return next(local_.sorted(std::move(less)));
  }
  template <callback Key>
  auto sorted_by(Key key, sort_order order = ascending) {
    return next(local_.sorted_by(std::move(key), order));
  }

  // What would make the ranks work one after another.

  template <class... Args>
  auto scan(Args&&... /*args*/) {
    static_assert(detail::never<Args...>,
                  "numastream: scan is not supported across ranks, because each result needs the one before it. "
                  "Bring the elements together with to_array(), and scan those");
  }
  template <class... Args>
  auto window_fixed(Args&&... /*args*/) {
    static_assert(detail::never<Args...>,
                  "numastream: window_fixed is not supported across ranks, because a window may need elements from "
                  "several. Use rows(array, width) as the source, or bring the elements together with to_array()");
  }
  template <class... Args>
  auto window_sliding(Args&&... /*args*/) {
    static_assert(detail::never<Args...>,
                  "numastream: window_sliding is not supported across ranks, because a window may need elements from "
                  "several. Bring the elements together with to_array()");
  }
  template <class Out = void, class... Args>
  auto gather(Args&&... /*args*/) {
    static_assert(detail::never<Out>,
                  "numastream: gather is not supported across ranks, because its state passes from each element to "
                  "the next. Use a collector, or bring the elements together with to_array()");
  }

 private:
  Node&& take() { return std::move(detail::stream_access::use(local_)); }

  template <detail::node Next>
  stream<Next> with_settings(Next node) {
    return detail::stream_access::make(std::move(node), std::move(detail::stream_access::settings(local_)));
  }

  template <detail::node Next>
  cluster_stream<Next> next(stream<Next> local) {
    return {link_, std::move(local)};
  }
  /// A gate's workers take turns, which ranks cannot.
  template <detail::node Upstream, class Rule>
  auto next(stream<detail::gate_node<Upstream, Rule>> local) {
    detail::gate_node<Upstream, Rule>& gate = detail::stream_access::use(local);
    return next(detail::stream_access::make(
        detail::make_shared_gate(std::move(gate.upstream), detail::share_rule(std::move(gate.rule))),
        std::move(detail::stream_access::settings(local))));
  }

  template <detail::node Next>
  cluster_stream<Next> then(Next node) {
    return next(with_settings(std::move(node)));
  }
};

/// What `stream::across` calls.
template <detail::node Node>
cluster_stream<detail::across_node<Node>> share_across(const cluster& world, stream<Node> source) {
  static_assert(!Node::shape.sequenced && !detail::has_barrier<Node>(),
                "numastream: ranks cannot share this stream, because it must be read from its start. Call across() "
                "directly on a source that can be entered anywhere: a range, an array, a stored collection or lines");
  detail::lazy_settings& settings = detail::stream_access::settings(source);
  settings.change().ranks = detail::cluster_access::link(world);
  return {detail::cluster_access::link(world),
          detail::stream_access::make(detail::across_node<Node>{{std::move(detail::stream_access::use(source))}},
                                      std::move(settings))};
}

}  // namespace numastream
