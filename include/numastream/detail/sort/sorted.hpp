#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/sort/sort.hpp"
#include "numastream/detail/sort/sort_input.hpp"
#include "numastream/detail/sort/top.hpp"
#include "numastream/detail/stages/map_batch.hpp"
#include "numastream/detail/stages/slice.hpp"

namespace numastream::detail {

template <node Upstream, class Less>
struct top_node;

/// Runs its whole upstream in `open`, and is then an indexed source, from memory or from disk.
template <node Upstream, class Less>
struct sorted_node {
  using input = typename Upstream::output;
  using item = kept_t<input>;
  // What is read back from disk lies in a buffer that is reused.
  using output = element<item&&, lasting, storage_of_copy<input>(!storable_in_runs<item>)>;
  static constexpr detail::shape shape = Upstream::shape.after_barrier();

  extent open(const run& owner) {
    const extent positions = upstream.open(owner);
    memory_share share(owner);
    return sort(positions, share, owner);
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    return {.address = spilled ? nullptr : items.data() + position};
  }

  void account(const block& at, std::size_t lo, std::size_t hi) const {
    if (spilled) return at.note_unknown("a sort's result was read back from disk", (hi - lo) * sizeof(item));
    at.note_read(items.data() + lo, (hi - lo) * sizeof(item));
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    while (lo < hi) {
      const element_span some = spilled ? spilled->read(at, lo, hi) : element_span{items.data() + lo, hi - lo};
      for (std::size_t i = 0; i < some.size; ++i) {
        if (!sink(std::move(static_cast<item*>(some.data)[i]))) return false;
      }
      lo += some.size;
    }
    return true;
  }

  /// Lets `to_array` take the result over. Null if it is on disk.
  placed_array<item>* whole_array() noexcept { return spilled ? nullptr : &items; }

  auto limited_to(std::size_t count) &&
    requires std::movable<item>
  {
    return truncate_node<top_node<Upstream, Less>>{{{std::move(*this), count}}, count};
  }

  extent sort(const extent& positions, memory_share& share, const run& owner) {
    require_an_end<Upstream>(positions);
    constexpr std::size_t working = working_bytes<item, Less>();
    const auto sort_here = [&](const sort_source& in) { items = sort_elements<item>(in, less, owner); };
    if constexpr (offers_spans<Upstream> && std::same_as<value_of<Upstream>, item> &&
                  std::is_trivially_copy_constructible_v<item> && copies_records(method_for<item, Less>())) {
      // Records are sorted from where they lie, unless someone watches the pass that reads them.
      if (!owner.measured() && !owner.settings().supervision && share.allows(positions.size * working)) {
        const element_span all{const_cast<item*>(upstream.span_of(0, positions.size).data()), positions.size};
        sort_here({{&all, 1}, all.size});
        return {.size = items.size()};
      }
    }
    const auto compare = [&](const void* a, const void* b) -> bool {
      return less(*static_cast<const item*>(a), *static_cast<const item*>(b));
    };
    const auto sort_run = [&](const sort_source& in, const run& alone, function_ref<void(sorted_view)> use) {
      if constexpr (copies_records(method_for<item, Less>())) {
        use({.records = sort_elements<item>(in, less, alone).data()});
      } else {
        use({.places = sorted_addresses<item>(in, less, alone).data()});
      }
    };
    sort_rules rules{element_codec_of<item>, working, compare, sort_run};
    if constexpr (std::same_as<item, std::string> && std::same_as<Less, by_key<std::identity>>) {
      rules.for_merging = &text_merging_rules(less.order);
    }
    sort_input kept(rules, share, owner);
    kept.take_all<item>(upstream, positions);
    spilled = kept.merge_spilled();
    if (!spilled) kept.sort_in_memory(sort_here);
    return {.size = spilled ? spilled->size() : items.size()};
  }

  Upstream upstream;
  Less less;
  placed_array<item> items{};
  std::shared_ptr<spilled_elements> spilled{};
};

/// `sorted().limit(count)`.
template <node Upstream, class Less>
struct top_node : sorted_node<Upstream, Less> {
  using item = typename sorted_node<Upstream, Less>::item;
  using selection = top_fold<typename Upstream::output, Less>;
  /// Up to this many are selected whatever the size of the stream.
  static constexpr std::size_t most = 1024;

  extent open(const run& owner) {
    const extent positions = this->upstream.open(owner);
    memory_share share(owner);
    if (!selects(positions, share, owner)) return this->sort(positions, share, owner);
    require_an_end<Upstream>(positions);
    auto best = selection{this->less, std::max<std::size_t>(count, 1)}.select(this->upstream, positions, owner);
    std::vector<element_span> places;
    places.reserve(best.size());
    for (auto& each : best) places.push_back({std::addressof(each.value), 1});
    this->items = sort_elements<item>({places, places.size()}, this->less, owner);
    return {.size = best.size()};
  }

  /// False where the workers would keep so much that it is faster to sort everything, or too much for the budget.
  [[nodiscard]] bool selects(const extent& positions, const memory_share& share, const run& owner) const {
    constexpr std::size_t guessed_heap = std::is_trivially_destructible_v<item> ? 0 : 256;
    const std::size_t per_count = 4 * (sizeof(typename selection::entry) + 16 + guessed_heap) * owner.seats();
    return count <= most ||
           (count <= std::min(positions.size / 64, endless / per_count) && share.allows(count * per_count));
  }

  std::size_t count;
};

/// Converts to a `T` and, since C++ allows only one such conversion, to nothing else.
template <class T>
struct exactly {
  operator const T&() const;
};

template <class Key, class Item>
concept takes_without_conversion = (has_fixed_parameters<Key> && std::invocable<const Key&, exactly<Item>>) ||
                                   (!has_fixed_parameters<Key> && std::invocable<const Key&, const Item&>);

/// For a key that wants the stream's own element type, where another is kept, as a map's pair is without its const.
/// The element is rebuilt for the call, so the key must not go on referring to it.
template <class Key, class Value>
struct restoring_key {
  template <class Item>
  auto operator()(const Item& item) const {
    const auto restored = static_cast<Value>(item);
    using found = std::remove_cvref_t<std::invoke_result_t<const Key&, const Value&>>;
    using stored = std::conditional_t<text_key<found> && lends_storage<Value>, std::string,
                                      kept_as_t<found, lends_storage<Value>>>;
    static_assert(check_safe_to_keep<stored, derived_views<element<const Value&>>>());
    return stored_key<stored>(std::invoke(key, restored));
  }

  Key key;
};

template <node Upstream, class Key>
auto make_sorted_by(Upstream upstream, Key key, sort_order order) {
  using item = kept_t<typename Upstream::output>;
  using value = value_of<Upstream>;
  if constexpr (!std::same_as<item, value> && std::constructible_from<value, const item&> &&
                !takes_without_conversion<Key, item>) {
    static_assert(check_function<Key, const value&>());
    return make_sorted_by(std::move(upstream), restoring_key<Key, value>{std::move(key)}, order);
  } else {
    static_assert(check_function<Key, const item&>());
    static_assert(check_ordered<std::remove_cvref_t<call_result<Key, const item&>>>());
    return sorted_node<Upstream, by_key<Key>>{std::move(upstream), {std::move(key), order}};
  }
}

template <class Less, template <class> class Standard, class T>
concept is_standard_order = std::same_as<Less, Standard<void>> || std::same_as<Less, Standard<T>>;

template <node Upstream, class Less>
auto make_sorted(Upstream upstream, Less less) {
  using item = kept_t<typename Upstream::output>;
  // These are faster as keys, and a comparator that is `<` would not order NaN.
  constexpr bool is_key = ordinal_key<item> || std::same_as<item, std::string> ||
                          (standard<item> && holds_floating_point<item>) || has_partial_order<item>;
  if constexpr (is_key && is_standard_order<Less, std::less, item>) {
    return make_sorted_by(std::move(upstream), std::identity(), ascending);
  } else if constexpr (is_key && is_standard_order<Less, std::greater, item>) {
    return make_sorted_by(std::move(upstream), std::identity(), descending);
  } else {
    static_assert(
        requires(const Less& order, const item& each) {
          { std::invoke(order, each, each) } -> std::same_as<bool>;
        },
        "numastream: sorted's comparator must take two elements and return bool: true if the first comes "
        "before the second. For a key of one element, use sorted_by");
    auto call = [less = std::move(less)](const item& a, const item& b) { return std::invoke(less, a, b); };
    return sorted_node<Upstream, decltype(call)>{std::move(upstream), std::move(call)};
  }
}

}  // namespace numastream::detail
