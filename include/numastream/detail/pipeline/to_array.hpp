#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/room_watch.hpp"
#include "numastream/detail/pipeline/staging.hpp"
#include "numastream/detail/pipeline/vectorise.hpp"
#include "numastream/error.hpp"
#include "numastream/placed_array.hpp"

namespace numastream::detail {

/// A node with blocks of its own may be `endless` only for want of a size, like a pipe.
template <node Node>
void require_an_end(const extent& positions) {
  if (!Node::shape.needs_own_blocks() && positions.size == endless) {
    throw error("an endless stream cannot be kept whole: end it with limit or take_while");
  }
}

/// Where to make an element that goes to `place`: beside its source, or if that is in no memory, beside its place.
inline home home_for_result(home source, const void* place) {
  const int node = source.is_known() ? no_node : spread_node_of(place);
  return node == no_node ? source : home{.node = node};
}

/// Constructs the elements of an indexed node at `out`. If that fails, none is left alive.
template <class T, node Node>
void construct_at_positions(T* out, Node& node, const extent& positions, const run& owner) {
  constexpr bool needs_cleanup = !std::is_trivially_destructible_v<T>;
  const block_plan plan = owner.plan(positions, needs_cleanup ? block_order::any : block_order::joined);
  std::vector<std::size_t> built(needs_cleanup ? plan.count() : 0);
  try {
    const auto home_of = [&](std::size_t position) { return home_for_result(node.home_of(position), out + position); };
    owner.execute(plan, home_of, [&](const block& at) {
      const bool is_whole = for_each_vectorised_piece(node, at, [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        T* next = out + lo;
        const auto count_built = [&] {
          if constexpr (needs_cleanup) built[at.index] = static_cast<std::size_t>(next - out) - at.lo;
        };
        try {
          node.push(at, lo, hi, [&](reference_of<Node> item) NUMASTREAM_INLINE {
            ::new (static_cast<void*>(next)) T(static_cast<reference_of<Node>>(item));
            [[maybe_unused]] const T& built_one = *next++;
            if constexpr (needs_cleanup) {
              if (!owner.is_internal()) detail::note_owned_by(built_one);  // An internal run only moves elements.
            }
            return true;
          });
        } catch (...) {
          count_built();
          throw;
        }
        count_built();
        return true;
      });
      if (is_whole) at.traffic().note(access::write, out + at.lo, (at.hi - at.lo) * sizeof(T));
      return is_whole;
    });
  } catch (...) {
    for (std::size_t index = 0; index < built.size(); ++index) std::destroy_n(out + plan.start_of(index), built[index]);
    throw;
  }
}

template <class T, node Node>
placed_array<T> to_array(Node& node, const run& owner, std::optional<placement> where = std::nullopt) {
  const extent positions = node.open(owner);
  require_an_end<Node>(positions);
  if constexpr (requires { placed_array<T>(std::move(*node.whole_array())); }) {
    if (!where && node.whole_array() != nullptr) return std::move(*node.whole_array());
  }
  if constexpr (Node::shape.indexed() && !Node::shape.across_ranks) {
    placed_memory memory = owner.allocate_beside(positions.size, sizeof(T), alignof(T), where,
                                                 [&] { return owner.find_stripes(positions.size, locator_of(node)); });
    construct_at_positions(static_cast<T*>(memory.data()), node, positions, owner);
    return {std::move(memory), positions.size};
  } else {
    constexpr bool bounded_bytes =
        Node::shape.at_most_one && !Node::shape.across_ranks && std::is_trivially_copyable_v<T>;
    // A run that is ordered anyway may end early, so it does not ask where all of its source lies.
    const auto home_of = [&](std::size_t position) { return Node::shape.sequenced ? home{} : node.home_of(position); };
    growing_array direct(bounded_bytes ? positions.size : 0, sizeof(T), alignof(T), where, home_of, owner);
    staging<T, Node::shape.across_ranks> staged(owner);
    staged.fill(node, positions, owner, direct.has_room() ? &direct : nullptr);
    if (direct.has_room()) return {direct.finish(), direct.size()};
    return staged.to_array(where);
  }
}

/// Has the workers fault the pages of a new array in, which is most of the cost of filling it. Each does so at the home
/// of an element there.
void prepare_pages(void* data, std::size_t count, std::size_t element_size, run::locator home_of, const run& owner);

template <class T>
void note_written([[maybe_unused]] const std::vector<T>& result, [[maybe_unused]] const run& owner) {
  if constexpr (!std::same_as<T, bool>) owner.traffic().note(access::write, result.data(), result.size() * sizeof(T));
}

template <class T, node Node>
std::vector<T> to_vector(Node& node, const run& owner) {
  constexpr bool plain = std::is_trivially_copyable_v<T> && std::is_copy_assignable_v<T> && !std::same_as<T, bool>;
  const extent positions = node.open(owner);
  require_an_end<Node>(positions);
  std::vector<T> result;
  [[maybe_unused]] const auto nowhere = [](std::size_t /*position*/) { return home{}; };
  const auto reserve = [&](std::size_t size, [[maybe_unused]] run::locator home_of,
                           [[maybe_unused]] bool touches = true) {
    if (size > result.max_size()) throw error(std::to_string(size) + " elements do not fit in a std::vector");
    require_room(size * sizeof(T), "to_vector");
    result.reserve(size);
    if constexpr (!std::same_as<T, bool>) {
      if (touches) prepare_pages(result.data(), size, sizeof(T), home_of, owner);
    }
  };
  if constexpr (Node::shape.indexed() && !Node::shape.across_ranks && plain &&
                std::is_trivially_default_constructible_v<T>) {
    reserve(positions.size, locator_of(node));
    result.resize(positions.size);
    construct_at_positions(result.data(), node, positions, owner);
  } else {
    if constexpr (requires { placed_array<T>(std::move(*node.whole_array())); }) {
      if (placed_array<T>* const whole = node.whole_array()) {
        const run::phase moving(owner, phase_names::result);
        reserve(whole->size(), nowhere);
        for (T& item : *whole) result.push_back(std::move(item));
        owner.traffic().note(access::read, whole->data(), whole->size() * sizeof(T));
        note_written(result, owner);
        return result;
      }
    }
    staging<T, Node::shape.across_ranks> staged(owner);
    staged.fill(node, positions, owner);
    const run::phase moving(owner, phase_names::result);
    // Unless memory is plentiful, the vector's pages are touched only as the staged ones are freed.
    reserve(staged.size(), nowhere, staged.pages().share().allows(2 * staged.size() * sizeof(T)));
    for (std::size_t index = 0; index < staged.pages().page_count(); ++index) {
      staged.take_page(index, [&](std::span<T> items) {
        if constexpr (plain) {
          result.insert(result.end(), items.begin(), items.end());
        } else {
          for (T& item : items) result.push_back(std::move(item));
        }
      });
    }
    note_written(result, owner);
  }
  return result;
}

}  // namespace numastream::detail
