// Strings are sorted by their first seven bytes, as integers. Each group that ties goes on with the next seven.
#include <algorithm>
#include <atomic>
#include <vector>

#include "base/lower_to.hpp"
#include "sort/cache_sort.hpp"
#include "sort/chunks.hpp"
#include "sort/text_ordinal.hpp"

namespace numastream::detail {
namespace {

// Below this many keys, one thread sorts faster than several could partition.
constexpr std::size_t least_for_parallel_sort = 32768;
static_assert(least_for_parallel_sort >= slice_size);

/// Keys whose texts agree in their first `depth` bytes, in order of index.
struct group {
  std::span<keyed_index> keys;
  std::size_t depth = 0;
};

class text_sorter {
 public:
  text_sorter(std::span<const std::string_view> texts, sort_order order)
      : texts_(texts), order_(order), mask_(ordinal_mask<unsigned>(order)) {}

  void sort(std::span<keyed_index> keys, const run& owner) const {
    const std::size_t large = std::max(least_for_parallel_sort, largest_group_for_one_worker(keys.size(), owner));
    if (keys.size() <= large) return sort_alone({group{keys}});
    std::vector<std::vector<group>> tasks;
    for (std::vector<group> pending{{keys}}; !pending.empty();) {
      const group next = pending.back();
      pending.pop_back();
      for (std::vector<group>& ties : sort_round_in_parallel(next, owner)) {
        // A large group is longer than a slice, so it is the last to start in one.
        if (!ties.empty() && ties.back().keys.size() > large) {
          pending.push_back(ties.back());
          ties.pop_back();
        }
        if (!ties.empty()) tasks.push_back(std::move(ties));
      }
    }
    owner.for_each_task(tasks.size(), [&](std::size_t index) { sort_alone(std::move(tasks[index])); });
  }

 private:
  [[nodiscard]] std::string_view rest_of(const keyed_index& key, std::size_t depth) const {
    return texts_[key.index].substr(depth);
  }

  void load_ordinals(std::span<keyed_index> keys, std::size_t depth) const {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      // After the first round, both the views and their texts lie at random.
      __builtin_prefetch(&texts_[keys[std::min(i + 16, keys.size() - 1)].index]);
      __builtin_prefetch(rest_of(keys[std::min(i + 8, keys.size() - 1)], depth).data());
      keys[i].ordinal = text_ordinal(rest_of(keys[i], depth)) ^ mask_;
    }
  }

  // Paths and URLs share long prefixes, which would otherwise take a round for every seven bytes.
  [[nodiscard]] std::size_t shared_depth(const group& tied, std::span<const keyed_index> some) const {
    std::string_view shared = rest_of(tied.keys[0], tied.depth);
    for (std::size_t i = 0; i < some.size() && !shared.empty(); ++i) {
      const std::string_view rest = rest_of(some[i], tied.depth);
      if (rest.starts_with(shared)) continue;
      shared = {shared.begin(), std::ranges::mismatch(shared, rest).in1};
    }
    return tied.depth + shared.size();
  }

  /// Adds the groups of sorted `keys` that start in `[lo, hi)` and need another round.
  void find_ties(std::span<keyed_index> keys, std::size_t lo, std::size_t hi, std::size_t depth,
                 std::vector<group>& ties) const {
    while (lo > 0 && lo < hi && keys[lo].ordinal == keys[lo - 1].ordinal) ++lo;
    for (std::size_t last = lo; lo < hi; lo = last) {
      const auto is_tied = [ordinal = keys[lo].ordinal](const keyed_index& key) { return key.ordinal == ordinal; };
      while (last < hi && is_tied(keys[last])) ++last;
      if (last == hi)
        last = static_cast<std::size_t>(std::ranges::partition_point(keys.subspan(hi), is_tied) - keys.begin());
      if (last - lo > 1 && ((keys[lo].ordinal ^ mask_) & 0xffU) == text_goes_on) {
        ties.push_back({keys.subspan(lo, last - lo), depth + text_ordinal_bytes});
      }
    }
  }

  /// Returns the groups that still tie, by the slice in which they start.
  [[nodiscard]] std::vector<std::vector<group>> sort_round_in_parallel(const group& tied, const run& owner) const {
    const std::size_t size = tied.keys.size();
    std::atomic<std::size_t> depth = endless;
    for_each_slice(size, owner, [&](std::size_t lo, std::size_t hi) {
      if (depth > tied.depth) lower_to(depth, shared_depth(tied, tied.keys.subspan(lo, hi - lo)));
    });
    placed_array<keyed_index> loaded(owner.allocate<keyed_index>(size), size);
    for_each_slice(size, owner, [&](std::size_t lo, std::size_t hi) {
      std::ranges::copy(tied.keys.subspan(lo, hi - lo), &loaded[lo]);
      load_ordinals({&loaded[lo], hi - lo}, depth);
    });
    const item_span all{.data = loaded.data(), .size = size};
    sort_keys({{&all, 1}, size, [&] { loaded = {}; }}, tied.keys.data(), owner);
    std::vector<std::vector<group>> ties(slices_in(size));
    for_each_slice(size, owner,
                   [&](std::size_t lo, std::size_t hi) { find_ties(tied.keys, lo, hi, depth, ties[lo / slice_size]); });
    return ties;
  }

  void sort_by_comparing(const group& tied) const {
    std::ranges::sort(tied.keys, [&](const keyed_index& a, const keyed_index& b) {
      const int sign = rest_of(a, tied.depth).compare(rest_of(b, tied.depth));
      return sign == 0 ? a.index < b.index : (sign < 0) == (order_ == ascending);
    });
  }

  void sort_alone(std::vector<group> pending) const {
    while (!pending.empty()) {
      const group next = pending.back();
      pending.pop_back();
      if (next.keys.size() <= 16) {
        sort_by_comparing(next);
      } else {
        const std::size_t depth = shared_depth(next, next.keys);
        load_ordinals(next.keys, depth);
        sort_here(next.keys);
        find_ties(next.keys, 0, next.keys.size(), depth, pending);
      }
    }
  }

  std::span<const std::string_view> texts_;
  sort_order order_;
  std::uint64_t mask_;
};

}  // namespace

placed_array<keyed_index> sort_texts(std::span<const std::string_view> texts, sort_order order, const run& owner) {
  placed_array<keyed_index> keys(owner.allocate<keyed_index>(texts.size()), texts.size());
  // Only texts that all differ can be turned round, or the sort would not be stable.
  const bool backwards = texts.size() > 1 && sorts_before(texts[1], texts[0], order);
  std::atomic<bool> monotonic = true;
  for_each_slice(keys.size(), owner, [&](std::size_t lo, std::size_t hi) {
    for (std::size_t i = std::max<std::size_t>(lo, 1); i < hi && monotonic.load(std::memory_order_relaxed); ++i) {
      if (sorts_before(texts[i], texts[i - 1], order) != backwards) monotonic = false;
    }
  });
  for_each_slice(keys.size(), owner, [&, turned = monotonic && backwards](std::size_t lo, std::size_t hi) {
    for (; lo < hi; ++lo) keys[lo] = {.index = turned ? keys.size() - 1 - lo : lo, .ordinal = 0};
  });
  if (!monotonic) text_sorter(texts, order).sort(keys, owner);
  return keys;
}

}  // namespace numastream::detail
