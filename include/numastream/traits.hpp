#pragma once

// What a program can declare about its own types.
namespace numastream {

/// Declares that a `T` points into nothing that dies before it does, so that a stream may keep one:
/// `template <> inline constexpr bool numastream::owning<my_type> = true;`
/// Numbers, strings, standard wrappers and containers, and structs of those with public fields need no such line.
template <class T>
inline constexpr bool owning = false;

/// Set it to true for a type whose `serialize` template is for another library than cereal, and does not compile here.
template <class T>
inline constexpr bool foreign_serialize = false;

/// Set it to true for a class whose `serialize` leaves fields out on purpose, such as a cache or a mutex.
template <class T>
inline constexpr bool partial_serialize = false;

}  // namespace numastream
