#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "numastream/collectors.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/detail/pipeline/to_array.hpp"
#include "numastream/detail/sort/sorted.hpp"
#include "numastream/detail/sources/across.hpp"
#include "numastream/detail/stages/distinct.hpp"
#include "numastream/detail/stages/enumerate.hpp"
#include "numastream/detail/stages/filter.hpp"
#include "numastream/detail/stages/filter_map.hpp"
#include "numastream/detail/stages/gather.hpp"
#include "numastream/detail/stages/map.hpp"
#include "numastream/detail/stages/map_batch.hpp"
#include "numastream/detail/stages/map_multi.hpp"
#include "numastream/detail/stages/map_with.hpp"
#include "numastream/detail/stages/peek.hpp"
#include "numastream/detail/stages/reversed.hpp"
#include "numastream/detail/stages/scan.hpp"
#include "numastream/detail/stages/slice.hpp"
#include "numastream/detail/stages/spread.hpp"
#include "numastream/detail/stages/try_map.hpp"
#include "numastream/detail/stages/while.hpp"
#include "numastream/detail/stages/windows.hpp"
#include "numastream/detail/terminals/collect.hpp"
#include "numastream/detail/terminals/find.hpp"
#include "numastream/detail/terminals/in_order.hpp"
#include "numastream/detail/terminals/iteration.hpp"
#include "numastream/detail/terminals/perform.hpp"
#include "numastream/element_count.hpp"
#include "numastream/error.hpp"
#include "numastream/executor.hpp"
#include "numastream/file_terminals.hpp"
#include "numastream/locality_report.hpp"
#include "numastream/shorthand_terminals.hpp"

namespace numastream {

class cluster;

/// A lazy pipeline. Nothing runs until a terminal is called; then it runs in parallel, with results in encounter order.
/// As in Java, a stage or terminal uses the stream up. Workers share callbacks, and may call them at the same time.
template <detail::node Node>
class [[nodiscard("a stream does nothing until a terminal, such as for_each or to_vector, runs it")]] stream
    : public shorthand_terminals<stream<Node>, typename Node::output>,
      public file_terminals<stream<Node>> {
  using element = typename Node::output;
  static constexpr bool is_across_ranks = Node::shape.across_ranks;

 public:
  /// What callbacks are given.
  using reference = typename element::reference;
  using value_type = typename element::value;

  stream(const stream&) = default;
  stream(stream&&) = default;  // NOLINT(performance-noexcept-move-constructor): that is up to the callbacks.
  ~stream() = default;
  /// Allows `s = s.sequential()`, although lambdas cannot be assigned. If moving one throws, this stream is used up.
  stream& operator=(stream&& other) noexcept(std::is_nothrow_move_constructible_v<Node>) {
    if (this == &other) return *this;
    used_ = true;
    if (other.node_) node_.emplace(std::move(*other.node_));
    settings_ = std::move(other.settings_);
    used_ = other.used_;
    return *this;
  }

  // Controls. Each applies to the whole pipeline, wherever it stands.

  /// Runs on this executor instead of `executor::standard()`.
  stream on(const executor& workers) { return with(&detail::run_settings::executor, workers); }
  /// Runs on the calling thread alone, in encounter order. The result is the same, bit for bit.
  stream sequential() { return with(&detail::run_settings::sequential, true); }
  /// Lets `collect` and `reduce` take elements in any order, with one state per worker.
  stream unordered() { return with(&detail::run_settings::unordered, true); }
  /// Cuts the source into blocks of this many positions, or a multiple where that would make over 65,536 blocks.
  stream grain(element_count positions) {
    if (positions == 0) throw error("a grain must be at least 1, not 0");
    return with(&detail::run_settings::grain, std::size_t{positions});
  }
  /// Adds what the run reads to `report`, which must outlive the terminal.
  stream measure(locality_report& report) { return with(&detail::run_settings::report, &report); }
  /// Names the run's phase in the `NUMASTREAM_REPORT` file.
  stream named(std::string name) { return with(&detail::run_settings::name, std::move(name)); }
  /// Makes the terminal throw `cancelled` soon after a stop is requested. Of several tokens, any one stops it.
  stream stop_on(std::stop_token token) {
    settings_.change().stop_on(std::move(token));
    return next(std::move(use()));
  }
  /// Calls `report(progress_report)` as each phase starts and ends, and about ten times a second, never concurrently.
  template <std::invocable<const progress_report&> Report>
  stream progress(Report report) {
    settings_.change().report_progress(std::move(report));
    return next(std::move(use()));
  }
  /// Draws a bar with the rate and the time remaining, if stderr is a terminal, and erases it at the end.
  stream progress() {
    settings_.change().draw_progress();
    return next(std::move(use()));
  }
  /// Gives each rank of `world` its share of the source. It needs `<numastream/cluster.hpp>` and `numastream::mpi`.
  /// Every rank then calls the terminal, and gets the result that one process would.
  template <std::same_as<cluster> Cluster>
  auto across(const Cluster& world) {
    settings_.change().ranks = detail::stream_access::link_of(world);
    return then<detail::across_node<Node>>();
  }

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

  /// `function(element)` for each element for which that does not throw. The others go to `errors`.
  template <callback Function>
  auto try_map(Function function, error_log& errors) {
    static_assert(detail::check_function<Function, reference>());
    return then<detail::try_map_node<Node, Function>>(std::move(function), &errors);
  }

  /// `function(state, element)` for each element. Each worker has a state of its own: a copy of `seed`, or `seed()`.
  template <callback Seed, callback Function>
  auto map_with(Seed seed, Function function) {
    return then<detail::map_with_node<Node, Seed, Function>>(std::move(seed), std::move(function));
  }

  /// Whatever `function(element, emit)` passes to `emit(out)`, which returns false once no more is wanted.
  template <std::move_constructible Out = value_type, callback Function>
  auto map_multi(Function function) {
    return then<detail::map_multi_node<Node, Out, Function>>(std::move(function));
  }

  /// The values in the optionals, or behind the pointers, that `function` returns, without the empty ones.
  template <callback Function>
  auto filter_map(Function function) {
    static_assert(detail::check_optional_function<Function, reference>());
    return map(std::move(function)).filter(detail::engaged()).map(detail::unwrap());
  }

  /// The elements of the range or stream that `function` returns for each element. Inner streams' controls are ignored.
  /// One worker reads each of them, straight after the call that made it.
  template <callback Function>
  auto flat_map(Function function) {
    return flatten<detail::spreads_unobserved<Node, Function>>(std::move(function));
  }

  /// The same, but all workers share the inner ranges of a few elements. So `function` may run for all those elements
  /// first, and an inner stream's callbacks run on several workers at once.
  template <callback Function>
  auto flat_map_parallel(Function function) {
    return flatten<true>(std::move(function));
  }

  /// Calls `action` for each element as it passes, in no particular order.
  template <callback Action>
  auto peek(Action action) {
    static_assert(detail::check_callback<Action, detail::looked_at<element>>());
    return then<detail::peek_node<Node, Action>>(std::move(action));
  }

  /// The first `count` elements. After `sorted` it selects them without sorting the rest.
  auto limit(element_count count) { return next(detail::make_limit(std::move(use()), count)); }
  /// All but the first `count` elements.
  auto skip(element_count count) { return next(detail::make_skip(std::move(use()), count)); }
  /// The first element, and every `step`th after it.
  auto step_by(element_count step) { return next(detail::make_step(std::move(use()), step)); }

  /// The elements before the first that fails `predicate`.
  template <callback Predicate>
  auto take_while(Predicate predicate) {
    static_assert(detail::check_predicate<Predicate, element>());
    return carry(detail::take_while_rule<element, Predicate>{{}, std::move(predicate)});
  }
  /// The elements from the first that fails `predicate`.
  template <callback Predicate>
  auto drop_while(Predicate predicate) {
    static_assert(detail::check_predicate<Predicate, element>());
    return carry(detail::drop_while_rule<element, Predicate>{{}, std::move(predicate)});
  }

  /// Pairs of a number, from 0, and an element.
  auto enumerate() { return next(detail::make_enumerate(std::move(use()))); }
  /// The elements from last to first. It keeps them all, unless the stream is indexed.
  auto reversed() { return next(detail::make_reversed(std::move(use()))); }

  /// The first of each set of equal elements.
  auto distinct() { return distinct_by(std::identity()); }
  /// The first element for each `key(element)`. Keys are as for `grouping_by`.
  template <callback Key>
  auto distinct_by(Key key) {
    return next(detail::make_distinct(std::move(use()), std::move(key)));
  }

  /// A stable sort by the elements' own order.
  auto sorted(sort_order order = ascending) { return sorted_by(std::identity(), order); }
  /// A stable sort, where `less(a, b)` is true if `a` comes before `b`.
  template <callback Less>
  auto sorted(Less less) {
    return next(detail::make_sorted(std::move(use()), std::move(less)));
  }
  /// A stable sort by `key(element)`. A pair or tuple gives several keys.
  template <callback Key>
  auto sorted_by(Key key, sort_order order = ascending) {
    return next(detail::make_sorted_by(std::move(use()), std::move(key), order));
  }

  /// The running results of `operation(so_far, element)`, from `identity`, which is not itself yielded.
  template <std::copy_constructible T, callback Operation>
  auto scan(T identity, Operation operation) {
    return next(detail::make_scan(std::move(use()), std::move(identity), std::move(operation)));
  }
  /// Consecutive `std::vector`s of `size` elements. The last may be shorter.
  auto window_fixed(element_count size) { return carry(detail::fixed_window_rule<element>(size)); }
  /// Every `size` adjacent elements, as a `std::vector`. A shorter stream that is not empty gives one short window.
  auto window_sliding(element_count size) { return carry(detail::sliding_window_rule<element>(size)); }

  /// A stateful stage of your own: see `make_gatherer`.
  template <class Out, std::invocable Start, callback Integrate, callback Finish>
  auto gather(gatherer<Out, Start, Integrate, Finish> steps) {
    return next(detail::make_gather(std::move(use()), std::move(steps)));
  }
  /// Short for `gather(make_gatherer<Out>(start, integrate, finish))`.
  template <class Out = void, std::invocable Start, callback Integrate, callback Finish = detail::nothing_left>
  auto gather(Start start, Integrate integrate, Finish finish = {}) {
    return gather(make_gatherer<Out>(std::move(start), std::move(integrate), std::move(finish)));
  }

  // Terminals. Those that are short for others, such as `sum`, are in `shorthand_terminals`, and the writers
  // in `file_terminals`.

  /// Calls `action` for every element, in no particular order. Across ranks, each calls it for its own share.
  template <callback Action>
  void for_each(Action action) {
    static_assert(detail::check_callback<Action, reference>() &&
                  detail::check_not_updating_a_copy<Action, reference>());
    fold_with(detail::for_each_fold<element, Action>{std::move(action)});
  }

  /// Calls `action` for one element at a time, in encounter order. It may be mutable. The stages still run in parallel.
  template <callback Action>
  void for_each_ordered(Action action) {
    static_assert(!is_across_ranks,
                  "numastream: for_each_ordered is not supported across ranks, because no one process sees every "
                  "element. Use write_lines (\"-\" is standard output), or loop over to_vector()");
    if constexpr (!detail::takes_element<Action, reference>) static_assert(detail::check_callback<Action, reference>());
    if constexpr (element::storage.has_copy()) static_assert(detail::check_not_updating_a_copy<Action, reference>());
    detail::for_each_ordered(std::move(use()), detail::run(settings_.get()), action);
  }

  /// What the collector makes of the elements.
  template <collector Collector>
  auto collect(Collector recipe) {
    const detail::fold_for<Collector, element> fold = std::move(recipe);
    return fold_with(fold);
  }
  using shorthand_terminals<stream, element>::collect;

  /// The first element, in a `std::optional`.
  [[nodiscard]] auto find_first() { return detail::perform(*this, detail::find_first<detail::kept_t<element>, Node>); }

  /// True if some element satisfies `predicate`. It stops at the first.
  template <callback Predicate>
  [[nodiscard]] bool any_match(Predicate predicate) {
    auto matches = filter(std::move(predicate));
    return detail::perform(matches, detail::find_first<detail::nothing_kept, detail::filter_node<Node, Predicate>>)
        .has_value();
  }

  /// Starts the run, as an input range in encounter order. Workers run a few blocks ahead of the loop, and stop when it
  /// is left. Callbacks run on other threads than the loop's, also when sequential.
  [[nodiscard]] detail::stream_iterator<Node> begin() {
    static_assert(!is_across_ranks,
                  "numastream: iteration is not supported across ranks, because no one process sees every element. "
                  "Use for_each for this rank's share, or loop over to_vector()");
    return {std::move(use()), settings_.get()};
  }
  [[nodiscard]] detail::stream_iterator<Node> end() const noexcept { return {}; }

  /// The elements in a `std::vector`. Across ranks, each gets them all, as it does from `to_array`.
  [[nodiscard]] auto to_vector() { return detail::perform(*this, detail::to_vector<detail::kept_t<element>, Node>); }
  /// The elements in a `placed_array`, placed as the executor says unless `where` is given.
  [[nodiscard]] auto to_array(std::optional<placement> where = std::nullopt) {
    if (where) settings_.change().result_placement = where;
    return detail::perform(*this, [&](Node& node, const detail::run& owner) {
      return detail::to_array<detail::kept_t<element>>(node, owner, where);
    });
  }

 private:
  friend struct detail::stream_access;

  stream(Node&& node, detail::lazy_settings&& settings)
      : node_(std::in_place, std::move(node)), settings_(std::move(settings)) {}

  Node& use() {
    if (std::exchange(used_, true)) detail::throw_stream_used();
    return *node_;
  }

  template <class Setting, class Value>
  stream with(Setting detail::run_settings::* setting, Value&& value) {
    settings_.change().*setting = std::forward<Value>(value);
    return {std::move(use()), std::move(settings_)};
  }

  template <detail::node Next>
  stream<Next> next(Next node) {
    return detail::stream_access::make(std::move(node), std::move(settings_));
  }

  template <detail::node Stage, class... Args>
  stream<Stage> then(Args&&... args) {
    return next(Stage{{std::move(use())}, std::forward<Args>(args)...});
  }

  template <detail::fold Fold>
  auto fold_with(const Fold& fold) {
    return detail::perform(*this,
                           [&](Node& node, const detail::run& owner) { return detail::collect(node, fold, owner); });
  }

  template <bool Spread, class Function>
  auto flatten(Function function) {
    detail::flat_map_node<Node, Function> flattened{{std::move(use())}, std::move(function)};
    if constexpr (Spread && detail::spreadable<Node, Function>) {
      return next(detail::spread_node<Node, Function>{std::move(flattened)});
    } else {
      return next(std::move(flattened));
    }
  }

  template <class Rule>
  auto carry(Rule rule) {
    return next(detail::make_carry(std::move(use()), std::move(rule)));
  }

  std::optional<Node> node_;  // Empty only after an assignment that threw.
  detail::lazy_settings settings_;
  bool used_ = false;
};

}  // namespace numastream
