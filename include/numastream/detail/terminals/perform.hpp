#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/stream_access.hpp"

namespace numastream::detail {

/// Collective. `job` gets a run on this rank's own CPUs, and the report gets every rank's row.
void run_together(const run_settings& settings, function_ref<void(const run&)> job);

/// Uses a stream up, and returns `terminal(node, run)`. Across ranks, what that throws on one is thrown on all.
template <node Node, class Terminal>
auto perform(stream<Node>& whole, const Terminal& terminal) {
  using result = std::invoke_result_t<Terminal, Node&, const run&>;
  const run_settings& settings = stream_access::settings(whole).get();
  if constexpr (!Node::shape.across_ranks) {
    Node& node = stream_access::use(whole);
    return terminal(node, run(settings));
  } else {
    if (!settings.ranks) throw_stream_used();  // A stage has taken the settings along.
    if constexpr (std::is_void_v<result>) {
      run_together(settings, [&](const run& owner) { terminal(stream_access::use(whole), owner); });
    } else {
      std::optional<result> made;
      run_together(settings, [&](const run& owner) { made.emplace(terminal(stream_access::use(whole), owner)); });
      return result(std::move(*made));
    }
  }
}

}  // namespace numastream::detail
