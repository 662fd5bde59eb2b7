#pragma once

#include <cstddef>
#include <utility>

#include "numastream/pipeline/gate.hpp"

namespace numastream::detail {

/// A source that only one thread at a time can read. `Reader` has `output`, `extent open()` and
/// `bool next(at, sink)`, which yields one element and returns false at the end or if the sink did.
template <class Reader>
struct pull_node : source {
  using output = typename Reader::output;
  static constexpr detail::shape shape{.sequenced = true};

  extent open(const run& owner) {
    progress = owner.count_progress(std::nullopt, progress_unit::elements);
    return reader.open();
  }

  template <class Sink>
  bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    bool more = order.wait(at);
    try {
      const std::size_t first = lo;
      while (more && lo < hi && (more = at.wanted() && reader.next(at, sink))) ++lo;
      progress.add(at, lo - first);
    } catch (...) {
      order.close_after(at);
      throw;
    }
    more ? order.pass(at) : order.close_after(at);
    return more;
  }

  Reader reader;
  turnstile order{};
  progress_counter progress{};
};

/// Workers take turns to read a block, and the gate lets each push its own downstream while the next one reads.
template <class Reader>
auto pulled(Reader reader) {
  return make_gate(pull_node<Reader>{{}, std::move(reader)}, gate_rule<typename Reader::output>());
}

}  // namespace numastream::detail
