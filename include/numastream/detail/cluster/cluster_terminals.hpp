#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/cluster/collect.hpp"
#include "numastream/detail/cluster/write.hpp"
#include "numastream/detail/files/record_description.hpp"
#include "numastream/stream.hpp"

namespace numastream::detail {

template <class...>
inline constexpr bool never = false;

/// The terminals of a `cluster_stream`, which are `stream`'s.
template <node Node>
class cluster_terminals : public shorthand_terminals<cluster_terminals<Node>, typename Node::output> {
  using element = typename Node::output;

 public:
  using reference = typename element::reference;
  using value_type = typename element::value;

  cluster_terminals(std::shared_ptr<rank_link> link, stream<Node> local)
      : link_(std::move(link)), local_(std::move(local)) {}

  /// Each rank calls `action` for the elements of its own share.
  template <callback Action>
  void for_each(Action action) {
    static_assert(check_callback<Action, reference>() && check_not_updating_a_copy<Action, reference>());
    const for_each_fold<element, Action> fold{std::move(action)};
    perform([&](Node& node, const run& owner) {
      rounds round = rounds_of(node, owner, plan_for<Node>(owner, node.open(owner), block_order::joined));
      while (round.next(round_size(node))) forest(fold, merging::freely, 0).add_round(node, round);
    });
  }

  template <collector Collector>
  auto collect(Collector recipe) {
    const fold_for<Collector, element> fold = std::move(recipe);
    return perform([&](Node& node, const run& owner) { return collect_across(node, fold, *link_, owner); });
  }
  using shorthand_terminals<cluster_terminals, element>::collect;

  [[nodiscard]] auto find_first() { return first_of<kept_t<element>>(local_); }
  template <callback Predicate>
  [[nodiscard]] bool any_match(Predicate predicate) {
    auto matches = local_.filter(std::move(predicate));
    return first_of<nothing_kept>(matches).has_value();
  }

  /// Every rank gets all the elements.
  [[nodiscard]] auto to_vector() {
    return gathered([](auto& all, const run& owner) { return detail::to_vector<kept_t<element>>(all, owner); });
  }
  /// Every rank gets all the elements.
  [[nodiscard]] auto to_array(std::optional<placement> where = std::nullopt) {
    if (where) stream_access::settings(local_).change().result_placement = where;
    return gathered([&](auto& all, const run& owner) { return detail::to_array<kept_t<element>>(all, owner, where); });
  }

  // The writers make one file, at rank 0's path. It is whole when they return on any rank.

  void write_stored(const file_path& path, write_options options = {}) {
    write_binary([&](element_type type, const run& owner) {
      return file_writer::stored(path, type, record_description<value_type>(), options, owner);
    });
  }
  void write_raw(const file_path& path, write_raw_options options = {}) {
    write_binary([&](element_type type, const run& owner) { return file_writer::raw(path, type, options, owner); });
  }
  void write_npy(const file_path& path) {
    static_assert(check_npy<value_type>());
    write_binary([&](element_type type, const run& owner) { return file_writer::npy(path, type, owner); });
  }
  void write_lines(const file_path& path) {
    if constexpr (check_text<value_type>()) {
      write([&](const run& owner) { return file_writer::text(path, owner); },
            [](const auto& item, const auto& use) { return with_line_bytes(item, use); });
    }
  }

  // What would make the ranks work one after another.

  template <class Action>
  void for_each_ordered(Action /*action*/) {
    static_assert(never<Action>,
                  "numastream: for_each_ordered is not supported across ranks, because no one process sees every "
                  "element. Use write_lines (\"-\" is standard output), or loop over to_vector()");
  }
  template <class... None>
  value_type* begin() {
    static_assert(never<None...>,
                  "numastream: iteration is not supported across ranks, because no one process sees every element. "
                  "Use for_each for this rank's share, or loop over to_vector()");
    return nullptr;
  }
  [[nodiscard]] value_type* end() const noexcept { return nullptr; }

 protected:
  std::shared_ptr<rank_link> link_;
  stream<Node> local_;

 private:
  /// Calls `terminal(node, run)` on every rank.
  template <node Last, class Terminal>
  auto perform(stream<Last>& last, const Terminal& terminal) {
    using result = std::invoke_result_t<Terminal, Last&, const run&>;
    const run_settings& settings = stream_access::settings(last).get();
    if constexpr (std::is_void_v<result>) {
      run_together(*link_, settings, [&](const run& owner) { terminal(stream_access::use(last), owner); });
    } else {
      std::optional<result> made;
      run_together(*link_, settings,
                   [&](const run& owner) { made.emplace(terminal(stream_access::use(last), owner)); });
      return result(std::move(*made));
    }
  }
  template <class Terminal>
  auto perform(const Terminal& terminal) {
    return perform(local_, terminal);
  }

  template <class T, node Last>
  std::optional<T> first_of(stream<Last>& last) {
    return perform(last, [&](Last& node, const run& owner) { return find_first_across<T>(node, *link_, owner); });
  }

  template <class Keep>
  auto gathered(const Keep& keep) {
    return perform([&](Node& node, const run& owner) { return gather_across(node, *link_, owner, keep); });
  }

  template <class WithBytes>
  void write(function_ref<file_writer::owned(const run&)> create, WithBytes with_bytes) {
    perform([&](Node& node, const run& owner) {
      write_across(node, *link_, owner, link_->rank() == 0 ? create(owner) : nullptr, with_bytes);
    });
  }

  void write_binary(function_ref<file_writer::owned(element_type, const run&)> create) {
    if constexpr (check_storable<value_type>()) {
      write([&](const run& owner) { return create(element_type_of<value_type>, owner); },
            [](const auto& record, const auto& use) { return with_record_bytes(record, use); });
    }
  }
};

}  // namespace numastream::detail
