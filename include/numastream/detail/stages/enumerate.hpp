#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/pipeline/paired.hpp"

namespace numastream::detail {

template <class E>
using numbered = paired<element<std::size_t&&>, E>;

/// A sink that pairs each element with the next number.
template <class E, class Sink>
NUMASTREAM_INLINE inline auto numbering(std::size_t& next, Sink& sink) {
  return [&](typename E::reference item) NUMASTREAM_INLINE {
    return sink(typename numbered<E>::value(next++, static_cast<typename E::reference>(item)));
  };
}

template <node Upstream>
struct enumerate_node : stage<Upstream> {
  using output = numbered<typename Upstream::output>;

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    std::size_t next = lo;
    return this->upstream.push(at, lo, hi,
                               as_kind<sink_kind_of<Sink>>(numbering<typename Upstream::output>(next, sink)));
  }
};

template <class E>
struct enumerate_rule : gate_rule<E> {
  using output = numbered<E>;

  bool drain(auto& held, auto& /*notes*/, const turn& order, auto& sink) {
    if (!order.enter()) return false;
    const std::size_t first = std::exchange(seen, seen + held.size());
    order.leave();
    return emit_each(order, 0, held.size(), sink, [&held, first](auto& near, std::size_t i) NUMASTREAM_INLINE {
      std::size_t number = first + i;
      return numbering<E>(number, near)(held[i]);
    });
  }

  std::size_t seen = 0;
};

template <node Upstream>
auto make_enumerate(Upstream upstream) {
  if constexpr (Upstream::shape.one_each) {
    return enumerate_node<Upstream>{{std::move(upstream)}};
  } else {
    return make_gate(std::move(upstream), enumerate_rule<typename Upstream::output>());
  }
}

}  // namespace numastream::detail
