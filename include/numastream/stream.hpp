#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numastream/collectors/reducing.hpp"
#include "numastream/collectors/summing.hpp"
#include "numastream/error.hpp"
#include "numastream/exec/executor.hpp"
#include "numastream/exec/locality_report.hpp"
#include "numastream/pipeline/stream_access.hpp"
#include "numastream/stages/filter.hpp"
#include "numastream/stages/map.hpp"
#include "numastream/stages/map_batch.hpp"
#include "numastream/storage/file_terminals.hpp"
#include "numastream/terminals/collect.hpp"
#include "numastream/terminals/to_array.hpp"

namespace numastream {

/// A lazy pipeline. Nothing runs until a terminal is called; then it runs in parallel, with results in encounter order.
/// As in Java, a stage or terminal uses the stream up. Workers share callbacks, and may call them at the same time.
template <detail::node Node>
class [[nodiscard("a stream does nothing until a terminal, such as for_each or to_vector, runs it")]] stream
    : public detail::file_terminals<stream<Node>> {
  using element = typename Node::output;

 public:
  /// What callbacks are given.
  using reference = typename element::reference;
  using value_type = typename element::value;

  // Controls. Each applies to the whole pipeline, wherever it stands.

  /// Runs on this executor instead of `executor::standard()`.
  stream on(const executor& workers) { return with(&detail::run_settings::executor, workers); }
  /// Runs on the calling thread alone, in encounter order. The result is the same, bit for bit.
  stream sequential() { return with(&detail::run_settings::sequential, true); }
  /// Lets `collect` and `reduce` take elements in any order, with one state per worker.
  stream unordered() { return with(&detail::run_settings::unordered, true); }
  /// Cuts the source into blocks of this many positions, or a multiple where that would make over 65,536 blocks.
  stream grain(std::size_t positions) {
    if (positions == 0) throw error("a grain must be at least 1, not 0");
    return with(&detail::run_settings::grain, positions);
  }
  /// Adds what the run reads to `report`, which must outlive the terminal.
  stream measure(locality_report& report) { return with(&detail::run_settings::report, &report); }
  /// Names the run's phase in the `NUMASTREAM_REPORT` file.
  stream named(std::string name) { return with(&detail::run_settings::name, std::move(name)); }

  // Stages.

  /// The elements that satisfy `predicate`.
  template <callback Predicate>
  auto filter(Predicate predicate) {
    static_assert(detail::check_predicate<Predicate, element>());
    return then<detail::filter_node<Node, Predicate>>(std::move(predicate));
  }

  /// `function(element)` for each element. If it has `batch(span<const In>, span<Out>)`, that does many at a time.
  template <callback Function>
  auto map(Function function) {
    static_assert(detail::check_function<Function, reference>());
    if constexpr (detail::maps_in_batches<Function, Node>) {
      return then<detail::map_batch_node<Node, Function>>(std::move(function));
    } else {
      return then<detail::map_node<Node, Function>>(std::move(function));
    }
  }

  // Terminals.

  /// Calls `action` for every element, in no particular order.
  template <callback Action>
  void for_each(Action action) {
    static_assert(detail::check_callback<Action, reference>());
    detail::collect(use(), detail::for_each_fold<element, Action>{std::move(action)}, detail::run(settings_));
  }

  /// What the collector makes of the elements.
  template <collector Collector>
  auto collect(Collector recipe) {
    const detail::fold_for<Collector, element> fold = std::move(recipe);
    return detail::collect(use(), fold, detail::run(settings_));
  }
  /// Java's three-argument form: short for `collect(make_collector(start, add, merge))`.
  template <std::invocable Start, callback Add, callback Merge>
  auto collect(Start start, Add add, Merge merge) {
    return collect(make_collector(std::move(start), std::move(add), std::move(merge)));
  }

  /// See `reducing`.
  template <callback Operation>
  [[nodiscard]] auto reduce(Operation operation) {
    return collect(reducing(std::move(operation)));
  }
  /// See `reducing`.
  template <std::copy_constructible T, callback Operation>
  [[nodiscard]] auto reduce(T identity, Operation operation) {
    return collect(reducing(std::move(identity), std::move(operation)));
  }
  /// Each block folds its elements into a copy of `identity`, which must be neutral, and `combine` joins those.
  template <std::copy_constructible T, callback Accumulate, callback Combine>
  [[nodiscard]] T reduce(T identity, Accumulate accumulate, Combine combine) {
    static_assert(detail::check_safe_to_keep<T, element::views>());
    return collect([&identity] { return identity; }, std::move(accumulate), std::move(combine));
  }

  /// The number of elements. Every stage runs, unlike in Java.
  [[nodiscard]] std::size_t count() { return collect(counting()); }
  /// See `summing`.
  [[nodiscard]] auto sum() { return collect(summing()); }

  /// The elements in a `std::vector`.
  [[nodiscard]] auto to_vector() { return detail::to_vector<detail::kept_t<element>>(use(), detail::run(settings_)); }
  /// The elements in a `placed_array`, placed as the executor says unless `where` is given.
  [[nodiscard]] auto to_array(std::optional<placement> where = std::nullopt) {
    settings_.result_placement = where;
    return detail::to_array<detail::kept_t<element>>(use(), detail::run(settings_), where);
  }

 private:
  friend struct detail::stream_access;

  stream(Node&& node, detail::run_settings&& settings) : node_(std::move(node)), settings_(std::move(settings)) {}

  Node& use() {
    if (std::exchange(used_, true)) detail::throw_stream_used();
    return node_;
  }

  template <class Setting, class Value>
  stream with(Setting detail::run_settings::* setting, Value&& value) {
    settings_.*setting = std::forward<Value>(value);
    return {std::move(use()), std::move(settings_)};
  }

  template <class Stage, class... Args>
  auto then(Args&&... args) {
    return detail::stream_access::make(Stage{{std::move(use())}, std::forward<Args>(args)...}, std::move(settings_));
  }

  Node node_;
  detail::run_settings settings_;
  bool used_ = false;
};

}  // namespace numastream
