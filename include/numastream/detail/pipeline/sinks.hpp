#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"

namespace numastream::detail {

/// What a terminal knows about its sink, so that stages upstream can choose the loop that suits it.
enum class sink_kind : std::uint8_t {
  general,
  vector,    ///< It only adds to integers in registers, so the whole loop may vectorise.
  straight,  ///< It is a few instructions with no branch, so the loop is worth unrolling.
  one_shot,  ///< It stops at the first element, so a branch before it is well predicted.
};

template <sink_kind Kind, class Function>
struct kinded_sink : Function {
  static constexpr sink_kind kind = Kind;
};

template <class Sink>
inline constexpr sink_kind sink_kind_of = sink_kind::general;
template <class Sink>
  requires requires { std::remove_cvref_t<Sink>::kind; }
inline constexpr sink_kind sink_kind_of<Sink> = std::remove_cvref_t<Sink>::kind;

template <sink_kind Kind, class Function>
NUMASTREAM_INLINE inline kinded_sink<Kind, Function> as_kind(Function function) {
  return {std::move(function)};
}

/// A sink with a faster way to take a burst: the elements of positions `[lo, hi)`, at most one each.
///
/// `burst(lo, hi, loop)` calls `loop(near, from, to)` over those positions, in one part or several. `near` is a sink
/// whose state is in locals and which has room for them all, so that the loop checks nothing and may vectorise.
template <class Function, class Burst>
struct burst_sink : Function {
  Burst burst;
};

template <class Sink>
concept takes_bursts = requires(Sink& sink) { sink.burst; };

template <class Function, class Burst>
NUMASTREAM_INLINE inline burst_sink<Function, Burst> with_bursts(Function function, Burst burst) {
  return {std::move(function), std::move(burst)};
}

template <class Sink, class Loop>
NUMASTREAM_INLINE inline bool in_burst(Sink& sink, std::size_t lo, std::size_t hi, const Loop& loop) {
  if constexpr (takes_bursts<Sink>) {
    return sink.burst(lo, hi, loop);
  } else {
    return loop(sink, lo, hi);
  }
}

/// The sink `wrap(sink)` of a stage that yields at most one element for each, with the kind and the bursts of `sink`.
template <class Sink, class Wrap>
NUMASTREAM_INLINE inline auto in_front_of(Sink& sink, const Wrap& wrap) {
  if constexpr (takes_bursts<Sink>) {
    return with_bursts(as_kind<sink_kind_of<Sink>>(wrap(sink)), [&](std::size_t lo, std::size_t hi,
                                                                    const auto& loop) NUMASTREAM_INLINE {
      return sink.burst(lo, hi, [&](auto&& near, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
        return loop(in_front_of(near, wrap), from, to);
      });
    });
  } else {
    return as_kind<sink_kind_of<Sink>>(wrap(sink));
  }
}

}  // namespace numastream::detail
