#pragma once

#include <concepts>
#include <utility>

#include "numastream/concepts.hpp"

namespace numastream {

namespace detail {

struct nothing_left {
  void operator()(auto& /*state*/, auto& /*emit*/) const noexcept {}
};

}  // namespace detail

/// A stateful stage of your own, for `stream::gather`. `make_gatherer` describes its parts.
template <class Out, std::invocable Start, callback Integrate, callback Finish>
struct gatherer {
  Start start;
  Integrate integrate;
  Finish finish;
};

/// `start()` makes the state. `integrate(state, element, emit)` sees each element in encounter order, one at a time,
/// and may return false to end the stream. `finish(state, emit)` runs at the end. `emit(out)` passes an `Out`
/// downstream, and returns false once no more is wanted. By default `Out` is the stream's own element type.
template <class Out = void, std::invocable Start, callback Integrate, callback Finish = detail::nothing_left>
gatherer<Out, Start, Integrate, Finish> make_gatherer(Start start, Integrate integrate, Finish finish = {}) {
  return {std::move(start), std::move(integrate), std::move(finish)};
}

}  // namespace numastream
