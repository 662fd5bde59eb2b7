#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/types/borrowing.hpp"

namespace numastream {

/// A type whose bytes mean the same in a file: trivially copyable, with no pointer or view, and up to 16 MiB.
template <class T>
concept storable = std::is_trivially_copyable_v<T> && sizeof(T) <= (std::size_t{16} << 20U) && !detail::shows_a_view<T>;

}  // namespace numastream
