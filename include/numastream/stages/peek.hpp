#pragma once

#include <utility>

#include "numastream/stages/filter.hpp"

namespace numastream::detail {

template <class Action>
struct look_and_keep {
  template <class T>
  NUMASTREAM_INLINE bool operator()(T& item) const {
    static_cast<void>(detail::call(action, item));
    return true;
  }

  Action action;
};

/// A filter that keeps everything, and so keeps its upstream's shape.
template <node Upstream, class Action>
struct peek_node : filter_node<Upstream, look_and_keep<Action>> {
  static constexpr detail::shape shape = Upstream::shape;
};

}  // namespace numastream::detail
