#include "sort/sample_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "numastream/keys/hashing.hpp"

namespace numastream::detail {
namespace {

__extension__ using uint128 = unsigned __int128;

static_assert(std::endian::native == std::endian::little && sizeof(ranked) == sizeof(hwy::uint128_t));

constexpr std::size_t most_buckets = 1024;

std::uint64_t number_of(std::uint64_t key) { return key; }
uint128 number_of(const ranked& key) { return (uint128{key.ordinal} << 64U) | key.index; }

/// Tells a key's bucket without branching, from evenly spaced keys of a sorted sample.
template <class Key>
class splitters {
 public:
  splitters(std::span<const Key> keys, std::size_t buckets) : buckets_(buckets) {
    constexpr std::size_t per_bucket = 64;
    std::vector<Key> sample(buckets * per_bucket);
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = keys[spread_bits(i + 1) % keys.size()];
    sort_here(sample);
    // A binary search tree in breadth-first order, rooted at 1.
    for (std::size_t node = 1; node < buckets; ++node) {
      const std::size_t level = std::bit_floor(node);
      tree_[node] = number_of(sample[((2 * (node - level)) + 1) * sample.size() / (2 * level)]);
    }
  }

  /// Calls `visit(key, bucket)` for each key, in order. Eight searches run side by side to hide their latency.
  template <class Visit>
  void classify(std::span<const Key> keys, Visit visit) const {
    constexpr std::size_t width = 8;
    std::size_t done = 0;
    for (; done + width <= keys.size(); done += width) classify_some<width>(&keys[done], visit);
    for (; done < keys.size(); ++done) classify_some<1>(&keys[done], visit);
  }

 private:
  template <std::size_t Width, class Visit>
  NUMASTREAM_INLINE void classify_some(const Key* keys, Visit& visit) const {
    const std::size_t buckets = buckets_;
    std::array<std::size_t, Width> node;
    node.fill(1);
    for (std::size_t level = 1; level < buckets; level *= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Width; ++i) node[i] = (2 * node[i]) + (tree_[node[i]] < number_of(keys[i]) ? 1 : 0);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Width; ++i) visit(keys[i], node[i] - buckets);
  }

  std::size_t buckets_;
  std::array<decltype(number_of(Key())), most_buckets> tree_{};
};

// The sorted keys are the same however they are divided, so here the division may depend on the workers.
template <class Key>
void partition_and_sort(std::span<const Key> keys, std::span<Key> out, const run& owner) {
  const std::size_t tasks = std::max(8 * owner.seats(), owner.stop().least_tasks(keys.size()));
  const std::size_t buckets =
      std::clamp<std::size_t>(std::bit_ceil(std::min(tasks, keys.size() / 4096)), 2, most_buckets);
  const splitters<Key> tree(keys, buckets);
  const std::size_t chunks = buckets;
  const auto chunk_of = [&](std::size_t chunk) {
    const std::size_t start = keys.size() / chunks * chunk;
    return keys.subspan(start, chunk + 1 < chunks ? keys.size() / chunks : keys.size() - start);
  };

  std::vector<std::array<std::size_t, most_buckets>> cursors(chunks);
  owner.for_each_task(chunks, [&](std::size_t chunk) {
    tree.classify(chunk_of(chunk),
                  [counts = cursors[chunk].data()](const Key&, std::size_t bucket) { ++counts[bucket]; });
  });
  std::vector<std::size_t> starts{0};
  for (std::size_t bucket = 0, total = 0; bucket < buckets; ++bucket) {
    for (auto& counts : cursors) total += std::exchange(counts[bucket], total);
    starts.push_back(total);
  }
  owner.for_each_task(chunks, [&](std::size_t chunk) {
    tree.classify(chunk_of(chunk), [next = cursors[chunk].data(), target = out.data()](Key key, std::size_t bucket) {
      target[next[bucket]++] = key;
    });
  });
  owner.for_each_task(buckets, [&](std::size_t bucket) {
    sort_here(out.subspan(starts[bucket], starts[bucket + 1] - starts[bucket]));
  });
}

template <class Key>
placed_array<Key> sorted_array(placed_array<Key> keys, const run& owner) {
  const auto in_order = [](const Key& a, const Key& b) { return number_of(a) < number_of(b); };
  if (std::is_sorted(keys.begin(), keys.end(), in_order)) return keys;
  if (keys.size() < least_for_parallel_sort || works_alone(keys.size(), owner)) {
    sort_here(keys);
    return keys;
  }
  placed_array<Key> out(owner.allocate<Key>(keys.size()), keys.size());
  partition_and_sort<Key>(keys, out, owner);
  return out;
}

const hwy::Sorter& vqsort() {
  thread_local const hwy::Sorter sorter;
  return sorter;
}

}  // namespace

void sort_here(std::span<std::uint64_t> keys) { vqsort()(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_here(std::span<ranked> keys) {
  vqsort()(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

void sample_sort(std::span<const ranked> keys, std::span<ranked> out, const run& owner) {
  partition_and_sort(keys, out, owner);
}

placed_array<std::uint64_t> sort_ordinals(placed_array<std::uint64_t> ordinals, const run& owner) {
  return sorted_array(std::move(ordinals), owner);
}

placed_array<ranked> sort_ordinals(placed_array<ranked> ordinals, const run& owner) {
  return sorted_array(std::move(ordinals), owner);
}

}  // namespace numastream::detail
