#pragma once

#include "numastream/detail/pipeline/callback.hpp"

// filter_map is map(function).filter(engaged).map(unwrap).
namespace numastream::detail {

template <class F, class Reference>
consteval bool check_optional_function() {
  if constexpr (check_function<F, Reference>()) {
    static_assert(
        requires(call_result<F, Reference> result) { static_cast<bool>(result), *result; },
        "numastream: filter_map's function must return a std::optional or a pointer");
  }
  return true;
}

struct engaged {
  template <class T>
  NUMASTREAM_INLINE bool operator()(const T& holder) const {
    return static_cast<bool>(holder);
  }
};

}  // namespace numastream::detail
