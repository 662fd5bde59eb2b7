#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/sort/sorted_pages.hpp"
#include "numastream/detail/sort/top.hpp"
#include "numastream/detail/stages/map_batch.hpp"
#include "numastream/detail/stages/reversed.hpp"
#include "numastream/detail/stages/slice.hpp"

namespace numastream::detail {

/// The order in which all elements are equal. A sort by it only makes a stream indexed.
struct encounter_order {
  bool operator()(const auto& /*a*/, const auto& /*b*/) const noexcept { return false; }
};

/// What a sort holds of the budget, for as long as its result is read.
struct sort_memory {
  explicit sort_memory(const run& owner) : share(owner) {}
  sort_memory(const sort_memory&) = delete;
  sort_memory& operator=(const sort_memory&) = delete;
  ~sort_memory() { memory_share::note_freed_heap(owned_by_array); }

  memory_share share;
  std::size_t owned_by_array = 0;
  std::unique_ptr<sort_input> input;
  std::optional<sorted_pages> pages;
};

template <node Upstream, class Less>
struct top_node;

/// Runs its whole upstream into pages in `open`, and is then an indexed source. It sorts them into one array if the
/// budget and a single process allow that, and otherwise by key ranges into `sorted_pages`.
template <node Upstream, class Less>
struct sorted_node {
  using input = typename Upstream::output;
  using item = kept_t<input>;
  /// Strings that are their own keys are kept as text in the pages, and become strings again as they are read.
  static constexpr bool as_text = std::same_as<item, std::string> && std::same_as<Less, by_key<std::identity>>;
  using stored = std::conditional_t<as_text, page_text, item>;
  using stored_order = std::conditional_t<as_text, by_key<std::string_view page_text::*>, const Less&>;
  using rules = sort_rules_for<stored, std::remove_cvref_t<stored_order>>;

  static constexpr std::size_t working = working_bytes<stored, std::remove_cvref_t<stored_order>>();
  static constexpr bool across_ranks = Upstream::shape.across_ranks;
  static constexpr bool can_leave_memory = codec_of<stored>.is_writable();
  // Like any result, that of `reversed` stays in memory. What is read back from disk lies in a buffer that is reused.
  static constexpr bool result_may_spill = can_leave_memory && !std::same_as<Less, encounter_order>;
  using output = element<item&&, lasting, storage_of_copy<input>(!result_may_spill)>;
  static constexpr detail::shape shape =
      Upstream::shape.after_barrier().with(&detail::shape::needs_rounds, across_ranks);

  extent open(const run& owner) { return sort_all(open_upstream(owner), owner); }

  [[nodiscard]] home home_of(std::size_t position) const {
    return {.address = memory->pages ? memory->pages->address_of(position) : items.data() + position};
  }

  void account(const block& at, std::size_t lo, std::size_t hi) const {
    if (memory->pages) return memory->pages->account(at, lo, hi);
    at.traffic().note(access::read, items.data() + lo, (hi - lo) * sizeof(stored));
  }

  [[nodiscard]] static std::size_t round_size() noexcept { return endless; }
  void settle(rounds& round, interval positions)
    requires across_ranks
  {
    memory->pages->borrow(positions, rules(order()), *round.owner().ranks());
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    sorted_pages* const pages = memory->pages ? &*memory->pages : nullptr;
    while (lo < hi) {
      const std::span<stored> some =
          pages != nullptr ? pages->read<stored>(at, lo, hi) : std::span(items.data() + lo, hi - lo);
      if (!push_span(some, sink)) return false;
      lo += some.size();
    }
    return true;
  }

  /// Lets `to_array` take the result over. Null if it lies in pages.
  placed_array<item>* whole_array() noexcept
    requires(!as_text && !across_ranks)
  {
    return memory->pages ? nullptr : &items;
  }

  auto limited_to(std::size_t count) &&
    requires std::movable<item>
  {
    return truncate_node<top_node<Upstream, Less>>{{{std::move(*this), count}}, count};
  }

  extent open_upstream(const run& owner) {
    if constexpr (across_ranks) check_travels<item>();
    const extent positions = upstream.open(owner);
    require_an_end<Upstream>(positions);
    memory = std::make_unique<sort_memory>(owner);
    return positions;
  }

  sort_input& start_input(const run& owner) {
    static constexpr std::array kinds{&codec_of<stored>};
    return *(memory->input = std::make_unique<sort_input>(kinds, working, memory->share, owner));
  }

  extent sort_all(const extent& positions, const run& owner) {
    if constexpr (offers_spans<Upstream> && std::same_as<value_of<Upstream>, stored> &&
                  std::is_trivially_copy_constructible_v<stored> && is_record<stored>) {
      // Records are sorted from where they lie, unless someone watches the progress of the pass that reads them.
      if (!owner.settings().supervision) return sort_in_place(positions, owner);
    }
    sort_input& in = start_input(owner);
    made_per_seat<page_writer<stored>> writers(owner);
    execute(upstream, owner, plan_for<Upstream>(owner, positions, block_order::joined), [&](const block& at) {
      page_writer<stored>& own = writers.of(at.seat, in, at.seat);
      own.begin_block(at);
      if constexpr (as_text) {
        return push_block(upstream, at,
                          [&](std::string_view text) NUMASTREAM_INLINE { return own.add(page_text{text}), true; });
      } else {
        return write_block<stored>(upstream, at, own);
      }
    });
    finish_writers(writers, owner);
    return sort_pages(owner);
  }

  extent sort_in_place(const extent& positions, const run& owner) {
    if constexpr (!across_ranks) {
      if (memory_charge reserved(&memory->share); reserved.try_to_add(positions.size * working)) {
        const item_span all{.data = const_cast<stored*>(upstream.span_of(0, positions.size).data()),
                            .size = positions.size};
        items = sort_elements<stored>({{&all, 1}, all.size}, less, owner);
        reserved.set(0);
        memory->share.add(items.size() * sizeof(stored));
        return array_extent(items.size());
      }
    }
    sort_input& in = start_input(owner);
    execute(upstream, owner, plan_for<Upstream>(owner, positions, block_order::joined), [&](const block& at) {
      in.add_in_place(at, upstream.span_of(at.lo, at.hi).data());
      return true;
    });
    return sort_pages(owner);
  }

  extent sort_pages(const run& owner) {
    memory->input->seal();
    const stored_order by = order();
    if constexpr (!across_ranks) {
      const std::size_t length = memory->input->length();
      if (memory->input->try_to_sort([&](const sort_source& all) { items = sort_elements<stored>(all, by, owner); })) {
        // The array has taken over all but text, which stays in its pages.
        if (!as_text) memory->input.reset();
        const std::size_t bytes = items.size() * sizeof(stored);
        memory->owned_by_array = as_text ? 0 : length - bytes;
        memory->share.add(bytes + memory->owned_by_array);
        return array_extent(items.size());
      }
    }
    if constexpr (can_leave_memory) {
      memory->pages.emplace(std::move(memory->input), rules(by), ranks_of<Upstream>(owner),
                            result_may_spill ? page_store::role::working_data : page_store::role::result);
    }
    return {.size = memory->pages->size()};
  }

  [[nodiscard]] stored_order order() const {
    if constexpr (as_text) {
      return {&page_text::view, less.order};
    } else {
      return less;
    }
  }

  template <class Sink>
  NUMASTREAM_INLINE static bool push_span(std::span<stored> some, Sink& sink) {
    if constexpr (as_text) {
      std::string text;
      for (std::size_t i = 0; i < some.size(); ++i) {
        __builtin_prefetch(some[std::min(i + 8, some.size() - 1)].view.data());
        if (!sink(std::move(text.assign(some[i].view)))) return false;
      }
    } else {
      for (stored& each : some) {
        if (!sink(std::move(each))) return false;
      }
    }
    return true;
  }

  Upstream upstream;
  Less less;
  std::unique_ptr<sort_memory> memory{};
  placed_array<stored> items{};
};

/// `sorted().limit(count)`. Each rank selects its own first `count` elements, and only those are sorted.
template <node Upstream, class Less>
struct top_node : sorted_node<Upstream, Less> {
  using base = sorted_node<Upstream, Less>;
  using selection = top_selection<typename Upstream::output, Less>;
  using candidates = std::vector<typename selection::entry>;
  using writer = page_writer<typename base::stored>;
  /// Up to this many are selected whatever the size of the stream.
  static constexpr std::size_t always_selected = 1024;

  extent open(const run& owner) {
    const extent positions = this->open_upstream(owner);
    // Beyond this the workers would keep so much that it is faster to sort everything.
    if (count > std::max(always_selected, positions.size / 64)) return this->sort_all(positions, owner);

    sort_input& in = this->start_input(owner);
    made_per_seat<writer> writers(owner);
    const auto overflow = [&](candidates some, std::size_t seat) { write(some, false, writers.of(seat, in, seat)); };
    const selection best{this->less, std::max<std::size_t>(count, 1), allowance(owner), overflow};
    candidates last = best.select(this->upstream, positions, owner);
    write(last, true, writers.of(0, in, std::size_t{0}));
    finish_writers(writers);
    return this->sort_pages(owner);
  }

  /// Each worker has two sets of candidates, and together they take the quarter of the budget that pages leave.
  [[nodiscard]] std::size_t allowance(const run& owner) const {
    if (!base::can_leave_memory && count <= always_selected) return endless;
    return std::max(this->memory->share.limit() / 8 / owner.seats(), std::size_t{256} << 10U);
  }

  static void write(candidates& some, bool are_last, writer& out) {
    for (std::size_t i = 0; i < some.size(); ++i) {
      // Other workers' and ranks' blocks may lie between two of these, and within one, what overflowed comes first.
      if (i == 0 || some[i].block != some[i - 1].block) out.restart_at((2 * some[i].block) + (are_last ? 1 : 0));
      if constexpr (base::as_text) {
        out.add(page_text{some[i].value});
      } else {
        out.add(std::move(some[i].value));
      }
    }
  }

  std::size_t count;
};

/// Ranks can only run backwards through a stream once they have numbered its elements and shared them out.
template <node Upstream>
  requires(Upstream::shape.across_ranks && !Upstream::shape.indexed())
auto make_reversed(Upstream upstream) {
  return make_reversed(sorted_node<Upstream, encounter_order>{std::move(upstream), {}});
}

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
