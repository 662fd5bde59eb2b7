#pragma once

#include <utility>

#include "numastream/detail/sources/ranges.hpp"
#include "numastream/placed_array.hpp"

namespace numastream::detail {

/// The base of a stage that runs its whole upstream in `open`, and is then an indexed source over a placed array.
template <node Upstream>
struct barrier : indexed_range_node<placed_array<kept_t<typename Upstream::output>>> {
  using input = typename Upstream::output;
  using item = kept_t<input>;
  using output = element<item&&, lasting, storage_of_copy<input>(true)>;
  static constexpr detail::shape shape = Upstream::shape.after_barrier();

  explicit barrier(Upstream from) : indexed_range_node<placed_array<item>>{}, upstream(std::move(from)) {}

  extent serve(placed_array<item> items, const run& owner) {
    this->holder.range = std::move(items);
    return indexed_range_node<placed_array<item>>::open(owner);
  }

  Upstream upstream;
};

}  // namespace numastream::detail
