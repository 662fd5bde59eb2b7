#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

/// True if a few elements can wait in a local array, as pointers or as plain values.
template <class Node, class E = typename Node::output>
concept compactable = Node::shape.at_most_one && !Node::shape.needs_own_blocks() &&
                      (E::stable || (plain_value<typename E::value> && sizeof(typename E::value) <= 16 &&
                                     std::copyable<typename E::value> && best_hold<E>() == hold::by_value));

inline constexpr std::size_t compaction_chunk = 256;

/// Filters without a branch per element, which a predicate that holds at random would mispredict half the time.
/// Every element is written to a small array, whose end moves on only if it is kept.
template <compactable Node, class Keeps, class Sink>
NUMASTREAM_INLINE inline bool push_compacted(Node& node, const block& at, std::size_t lo, std::size_t hi,
                                             std::size_t chunk, const Keeps& keeps, Sink& sink) {
  using reference = reference_of<Node>;
  constexpr bool by_pointer = Node::output::stable;
  std::array<std::conditional_t<by_pointer, std::remove_reference_t<reference>*, value_of<Node>>, compaction_chunk>
      kept;
  std::exception_ptr failure;  // It waits, since an earlier element may yet cut the stream.
  while (lo < hi && !failure) {
    const std::size_t end = lo + std::min(chunk, hi - lo);
    std::size_t count = 0;
    try {
      node.push(at, std::exchange(lo, end), end, as_kind<sink_kind::straight>([&](reference item) NUMASTREAM_INLINE {
                  if constexpr (by_pointer) {
                    kept[count] = std::addressof(item);
                    count += keeps(item) ? 1 : 0;
                  } else {
                    const bool keep = keeps(item);
                    kept[count] = item;
                    count += keep ? 1 : 0;
                  }
                  return true;
                }));
    } catch (...) {
      failure = std::current_exception();
    }
    for (std::size_t i = 0; i < count; ++i) {
      if constexpr (by_pointer) {
        if (!sink(static_cast<reference>(*kept[i]))) return false;
      } else {
        if (!sink(static_cast<reference>(kept[i]))) return false;
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  return true;
}

}  // namespace numastream::detail
