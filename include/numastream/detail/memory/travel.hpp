#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/schedule/rank_link.hpp"
#include "numastream/detail/types/borrowing.hpp"

// Values go between ranks as the bytes that they would spill as, except that no address may be among those.
namespace numastream::detail {

/// A class of the library's that writes its own bytes specialises this, with the `parts` that those hold.
template <class T>
struct travels_as {};

template <class T>
void check_travels();

template <class... Parts>
void check_all_travel(type_list<Parts...> /*list*/) {
  (static_cast<void>(&check_travels<std::remove_cv_t<Parts>>), ...);
}

struct travel_checker {
  template <class Field>
  void operator()(Field& /*field*/) const {
    check_travels<std::remove_cv_t<Field>>();
  }
  static void memory(const void* /*data*/, std::size_t /*size*/) {}
};

/// Does not compile unless a `T` means the same in another process.
template <class T>
void check_travels() {
  if constexpr (spillable<T> && (owning<T> || (std::is_trivially_copyable_v<T> && self_contained<T>))) {
    return;
  } else if constexpr (requires { typename travels_as<T>::parts; }) {
    check_all_travel(typename travels_as<T>::parts());
  } else if constexpr (spillable<T> && encoding_of<T>() == encoding::hook) {
    static_cast<void>(&call_hook<T, travel_checker, false>);
  } else if constexpr (spillable<T> && structure_of<T> != structure::view && structure_of<T> != structure::opaque) {
    check_all_travel(parts_of<T>());
  } else {
    static_assert(
        spillable<T>,
        "numastream: this value must travel between ranks, but cannot be turned into bytes. Make it a struct with "
        "public fields, or give it a default constructor and "
        "`template <class Archive> void serialize(Archive& a) { a(its, fields); }`");
    static_assert(!spillable<T>,
                  "numastream: this value must travel between ranks, but may hold a pointer or a view, which means "
                  "nothing in another process. Map it to a type that owns its data (std::string for std::string_view), "
                  "or, if it does already, declare `template <> inline constexpr bool numastream::owning<T> = true;`");
  }
}

template <class T>
void pack(bytes& out, const T& value) {
  check_travels<T>();
  if constexpr (spillable<T>) detail::put(out, value);
}

template <class T>
T unpack(chunk& in) {
  check_travels<T>();
  return detail::take<T>(in);
}

}  // namespace numastream::detail
