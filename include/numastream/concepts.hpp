#pragma once

#include <concepts>
#include <cstdint>

namespace numastream {

/// Anything that can be stored as a callback. Each operation checks the signature itself, and says what it expected.
template <class F>
concept callback = std::move_constructible<F>;

/// An integer of up to 64 bits, other than `bool`.
template <class T>
concept countable = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= sizeof(std::uint64_t);

}  // namespace numastream
