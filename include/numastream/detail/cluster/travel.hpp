#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/link.hpp"
#include "numastream/detail/collectors/groups/group_stretch.hpp"
#include "numastream/detail/memory/room_watch.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/types/borrowing.hpp"

// Values go between ranks as the bytes that they would spill as, except that no address may be among those.
namespace numastream::detail {

template <class T>
void check_travels();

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
  } else if constexpr (is_a<T, group_stretch>) {
    []<class Folder>(std::type_identity<group_stretch<Folder>> /*groups*/) {
      check_travels<typename Folder::key_type>();
      check_travels<typename Folder::group_state>();
    }(std::type_identity<T>());
  } else if constexpr (spillable<T> && encoding_of<T>() == encoding::hook) {
    static_cast<void>(&call_hook<T, travel_checker, false>);
  } else if constexpr (spillable<T> && structure_of<T> != structure::view && structure_of<T> != structure::opaque) {
    []<class... Parts>(type_list<Parts...> /*list*/) {
      (static_cast<void>(&check_travels<std::remove_cv_t<Parts>>), ...);
    }(parts_of<T>());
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

/// The values that were packed into chunks, as a source. A position is a value if all have one size, and else a chunk.
template <class T>
struct unpacking_node : source {
  static constexpr bool fixed_size = encoding_of<T>() == encoding::raw;
  using output = element<T&&>;
  static constexpr detail::shape shape{.one_each = fixed_size, .at_most_one = fixed_size};

  extent open(const run& /*owner*/) {
    if constexpr (!fixed_size) return {.size = chunks.size()};
    starts.assign(1, 0);
    for (const chunk each : chunks) starts.push_back(starts.back() + (each.size() / sizeof(T)));
    return {.size = starts.back()};
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    while (lo < hi) {
      chunk in;
      if constexpr (fixed_size) {
        const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts, lo) - starts.begin()) - 1;
        const std::size_t count = std::min(hi, starts[index + 1]) - lo;
        in = chunks[index].subspan((lo - starts[index]) * sizeof(T), count * sizeof(T));
        lo += count;
      } else {
        in = chunks[lo++];
      }
      while (!in.empty()) {
        if (!sink(unpack<T>(in))) return false;
      }
    }
    return true;
  }

  mail chunks;
  std::vector<std::size_t> starts{};
};

template <class T>
struct kept_element {  // Not the bare value, which std::vector would pack if it were a bool.
  T value;
};

/// Throws `error` when the memory that a worker goes on filling is about to run out.
inline void note_kept(std::size_t size) {
  unwatched_heap_bytes += size;
  if (unwatched_heap_bytes < unchecked_bytes) return;
  check_room(4 * std::exchange(unwatched_heap_bytes, 0), "keeping this rank's share of a stream");
}

/// The base of the folds whose states are never merged: each block's is handed on as it is.
template <class State>
struct per_block_fold {
  static constexpr bool exact = false;

  [[nodiscard]] static State start() { return {}; }
  static void merge(State& /*earlier*/, State&& /*later*/) noexcept {}
  static State finish(State&& own, const run& /*owner*/) noexcept { return std::move(own); }
};

/// Turns each block into bytes, by `encode(out, element)`.
template <class E, class Encode>
struct encoding_fold : per_block_fold<bytes> {
  NUMASTREAM_INLINE void add(bytes& out, typename E::reference item) const {
    const std::size_t room = out.capacity();
    encode(out, static_cast<typename E::reference>(item));
    if (out.capacity() != room) note_kept(out.capacity() - room);
  }

  Encode encode;
};

}  // namespace numastream::detail
