#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/paired.hpp"
#include "numastream/detail/stages/carry.hpp"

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
struct enumerate_rule : carry_rule<E> {
  using output = numbered<E>;

  static bool apply(std::size_t first, std::size_t own, auto& held, auto& /*notes*/, const turn& order, auto& sink) {
    return emit_each(order, 0, own, sink, [&held, first](auto& near, std::size_t i) NUMASTREAM_INLINE {
      std::size_t number = first + i;
      return numbering<E>(number, near)(held[i]);
    });
  }
};

template <node Upstream>
auto make_enumerate(Upstream upstream) {
  if constexpr (Upstream::shape.one_each) {
    return enumerate_node<Upstream>{{std::move(upstream)}};
  } else {
    return make_carry(std::move(upstream), enumerate_rule<typename Upstream::output>());
  }
}

}  // namespace numastream::detail
