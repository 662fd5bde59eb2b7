#pragma once

#include <utility>

#include "numastream/collectors/reducing.hpp"
#include "numastream/stages/gather.hpp"

namespace numastream::detail {

template <class E, class Output, class Gatherer>
struct scan_rule : gather_rule<E, Output, Gatherer> {
  static constexpr shape shape_after(shape upstream) { return upstream; }
};

/// The operation runs once per element, in order, so it need not be associative and doubles round as in a plain loop.
template <node Upstream, class Identity, class Operation>
auto make_scan(Upstream upstream, Identity identity, Operation operation) {
  using input = typename Upstream::output;
  using total = typename reduced<input, Identity>::type;
  static_assert(check_update<Operation, total, typename input::reference>());
  auto steps = make_gatherer<total>(
      [identity = std::move(identity)] { return static_cast<total>(identity); },
      [operation = std::move(operation)](total& so_far, typename input::reference item, auto& emit_result) {
        detail::update(operation, so_far, static_cast<typename input::reference>(item));
        emit_result(so_far);
      });
  using rule = scan_rule<input, temporary<input, total, views_once_kept<input>>, decltype(steps)>;
  return make_gate(std::move(upstream), rule{{{}, std::move(steps)}});
}

}  // namespace numastream::detail
