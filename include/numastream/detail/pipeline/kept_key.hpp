#pragma once

#include <string>
#include <type_traits>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/pipeline/callback.hpp"

namespace numastream::detail {

template <class Key, class E>
struct kept_key {
  static_assert(check_function<Key, looked_at<E>>());
  using found = mapped<Key, E, looked_at<E>>;
  using type = typename std::conditional_t<std::is_pointer_v<std::decay_t<typename found::value>> &&
                                               text_key<typename found::value>,
                                           std::type_identity<std::string>, kept<found>>::type;
};

/// The type in which the key that `Key` gives for an `E` is stored.
template <class Key, class E>
using kept_key_t = typename kept_key<Key, E>::type;

}  // namespace numastream::detail
