#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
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

/// Pushes a node into `if (keeps(item)) sink(item)`, in the way that is fastest for that sink.
///
/// A predicate that holds at random makes that branch mispredict half the time. A sum avoids it by vectorising, and a
/// search takes it only once. For any other sink, the elements to keep are first compacted into a small array.
class filter_loop {
 public:
  filter_loop() = default;
  // In a sequential run a predicate may rely on what later stages did with the element before.
  explicit filter_loop(const run& owner) noexcept : batch_(owner.settings().sequential ? 1 : largest_batch) {}

  template <node Node, class Keeps, class Sink>
  NUMASTREAM_INLINE bool push(Node& node, const block& at, std::size_t lo, std::size_t hi, const Keeps& keeps,
                              Sink& sink) const {
    if constexpr (compactable<Node> && sink_kind_of<Sink> == sink_kind::general) {
      return push_compacted(node, at, lo, hi, keeps, sink);
    } else {
      return push_directly(node, at, lo, hi, keeps, sink);
    }
  }

 private:
  static constexpr std::size_t largest_batch = 256;

  template <node Node, class Keeps, class Sink>
  NUMASTREAM_INLINE static bool push_directly(Node& node, const block& at, std::size_t lo, std::size_t hi,
                                              const Keeps& keeps, Sink& sink) {
    using reference = reference_of<Node>;
    const auto filtering = [&]<class Next>(Next& next) NUMASTREAM_INLINE {
      // GCC 12 will not vectorise a condition such as `x % 2 == 0`, but does once that is compared with a number whose
      // value it cannot see.
      std::uint64_t zero = 0;
      if constexpr (sink_kind_of<Next> == sink_kind::vector) asm("" : "+r"(zero));
      return [keeps, &next, zero](reference item)
                 NUMASTREAM_INLINE { return std::uint64_t{keeps(item)} == zero || next(static_cast<reference>(item)); };
    };
    return node.push(at, lo, hi, in_front_of(sink, filtering));
  }

  /// Every element is written at the end of the array, which moves on only if the element is kept.
  template <compactable Node, class Keeps, class Sink>
  NUMASTREAM_INLINE bool push_compacted(Node& node, const block& at, std::size_t lo, std::size_t hi, const Keeps& keeps,
                                        Sink& sink) const {
    using reference = reference_of<Node>;
    constexpr bool by_pointer = Node::output::stable;
    std::array<std::conditional_t<by_pointer, std::remove_reference_t<reference>*, value_of<Node>>, largest_batch> kept;
    const std::size_t batch = batch_;
    std::exception_ptr failure;  // It waits, since an earlier element may yet end the stream.
    while (lo < hi && !failure) {
      const std::size_t end = lo + std::min(batch, hi - lo);
      std::size_t count = 0;
      const auto append = [&](reference item) NUMASTREAM_INLINE {
        const bool keep = keeps(item);
        if constexpr (by_pointer) {
          kept[count] = std::addressof(item);
        } else {
          kept[count] = item;
        }
        count += keep ? 1 : 0;
        return true;
      };
      try {
        node.push(at, std::exchange(lo, end), end, as_kind<sink_kind::straight>(append));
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

  std::size_t batch_ = largest_batch;
};

}  // namespace numastream::detail
