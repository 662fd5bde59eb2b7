// Records are scattered into buckets that fit a core's cache, in one stable pass, and each bucket is then sorted there.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "machine/pages.hpp"
#include "numastream/detail/base/prefetch.hpp"
#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/pipeline/to_array.hpp"
#include "schedule/homes.hpp"
#include "sort/cache_sort.hpp"
#include "sort/chunks.hpp"
#include "sort/classifier.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t samples_per_bucket = 12;
constexpr std::size_t usual_buckets = 1024;
constexpr std::size_t batch = 256;

/// Where one chunk puts its records of one bucket.
struct cursor {
  std::byte* next;
  std::byte* end;
};

template <class Size>
void scatter_batch(const std::byte* record, Size size, std::span<const std::uint64_t> ordinals,
                   const classifier& sorter, cursor* cursors) {
  const auto bucket_of = sorter.lookup();
  cursor* spare = cursors;
  for (const std::uint64_t ordinal : ordinals) {
    cursor* target = cursors + bucket_of(ordinal);
    // A key that differs from call to call, as for a shuffle, must still lose no record.
    if (target->next == target->end) [[unlikely]] {
      while (spare->next == spare->end) ++spare;
      target = spare;
    }
    std::byte* const place = std::exchange(target->next, target->next + size);
    prefetch_past(place, size + 64);
    prefetch_past(record, 2 * batch * size);
    std::memcpy(place, std::exchange(record, record + size), size);
  }
}

/// Gives the memory for a result, once it is known where its buckets end, if it has any.
using result_maker = function_ref<std::byte*(std::span<const std::size_t> bucket_ends)>;

class record_sorter {
 public:
  record_sorter(const record_type& type, const run& owner) : type_(type), owner_(owner) {}

  void sort(const sort_source& in, result_maker make_result) const {
    std::vector<item_span> buckets;
    std::vector<int> nodes;
    {
      const run::phase exchanging(owner_, phase_names::exchange);
      const chunks input(in, type_.size, owner_);
      const std::size_t wanted = buckets_for(in.size, input.count());
      const std::vector<std::uint64_t> sample = sample_of(input, in.size, std::max(wanted * samples_per_bucket, batch));
      if (std::ranges::is_sorted(sample) && in_order(input))
        return join_records(in, make_result({}), type_.size, owner_);
      buckets = scatter(input, classifier::fitted_to(sample, wanted), make_result, nodes);
      in.release();
    }
    sort_buckets(buckets, nodes, in.size);
  }

 private:
  /// A scatter slows down past about a thousand buckets, so there are more only to give each worker several.
  [[nodiscard]] std::size_t buckets_for(std::size_t size, std::size_t chunk_count) const {
    const std::size_t cached = cache_sorter::most_records(type_.size);
    std::size_t for_cache = std::min<std::size_t>(size / (cached / 8), usual_buckets);
    if (owner_.seats() > 1 && owner_.layout().teams().size() > 1) {
      // A chunk's share of a bucket begins and ends in cache lines that cross between nodes twice.
      constexpr std::size_t least_share_bytes = 2048;
      for_cache =
          std::min(for_cache, std::max(size / chunk_count * type_.size / least_share_bytes, size / (cached / 2)));
    }
    const std::size_t for_workers = std::min(8 * owner_.seats(), size / slice_size);
    return std::clamp<std::size_t>(std::max(for_cache, for_workers), 4, 4096);
  }

  [[nodiscard]] std::vector<std::uint64_t> sample_of(const chunks& input, std::size_t size, std::size_t count) const {
    std::vector<std::uint64_t> sample(count);
    const std::size_t step = size / count;
    for_each_slice(count, owner_, [&](std::size_t lo, std::size_t hi) {
      std::vector<const std::byte*> addresses;
      addresses.reserve(hi - lo);
      for (std::size_t i = lo; i < hi; ++i) {
        addresses.push_back(input.address_of((i * size / count) + (spread_bits(i) % step)));
      }
      for (std::size_t i = 0; i < addresses.size(); ++i) {
        __builtin_prefetch(addresses[std::min(i + 16, addresses.size() - 1)]);
        type_.ordinals_of(addresses[i], 1, &sample[lo + i]);
      }
    });
    return sample;
  }

  /// Calls `visit(records, ordinals)` over `[lo, hi)`, a batch at a time.
  template <class Visit>
  void with_ordinals(const chunks& input, std::size_t lo, std::size_t hi, const Visit& visit) const {
    std::array<std::uint64_t, batch> ordinals;
    input.visit(lo, hi, batch, [&](const std::byte* records, std::size_t /*position*/, std::size_t count) {
      type_.ordinals_of(records, count, ordinals.data());
      visit(records, std::span(ordinals.data(), count));
    });
    input.note_read(lo, hi);
  }

  [[nodiscard]] bool in_order(const chunks& input) const {
    std::atomic<bool> ordered = true;
    input.for_each([&](std::size_t chunk) {
      if (!ordered) return;
      std::uint64_t before = 0;
      bool so_far = true;
      with_ordinals(input, input.start_of(chunk) - (chunk > 0 ? 1 : 0), input.start_of(chunk + 1),
                    [&](const std::byte* /*records*/, std::span<const std::uint64_t> ordinals) {
                      so_far = so_far && before <= ordinals.front() && std::ranges::is_sorted(ordinals);
                      before = ordinals.back();
                    });
      if (!so_far) ordered = false;
    });
    return ordered;
  }

  /// Returns the buckets. In a measured run it sets their `nodes`.
  std::vector<item_span> scatter(const chunks& input, const classifier& sorter, result_maker make_result,
                                 std::vector<int>& nodes) const {
    std::vector<std::vector<std::size_t>> counts(input.count());
    input.for_each([&](std::size_t chunk) { counts[chunk] = count_chunk(input, chunk, sorter); });

    // Each count becomes the number of the bucket's records up to the end of that chunk.
    constexpr std::size_t buckets_per_task = 32;
    std::vector<item_span> buckets(sorter.buckets());
    owner_.for_each_task((buckets.size() + buckets_per_task - 1) / buckets_per_task, [&](std::size_t task) {
      const std::size_t end = std::min((task + 1) * buckets_per_task, buckets.size());
      for (std::size_t chunk = 1; chunk < input.count(); ++chunk) {
        for (std::size_t i = task * buckets_per_task; i < end; ++i) counts[chunk][i] += counts[chunk - 1][i];
      }
    });
    std::vector<std::size_t> ends(buckets.size());
    std::partial_sum(counts.back().begin(), counts.back().end(), ends.begin());
    std::byte* const out = make_result(ends);
    const auto home_of = [&](std::size_t position) { return home_for_result({}, out + (position * type_.size)); };
    prepare_pages(out, ends.back(), type_.size, home_of, owner_);
    for (std::size_t i = 0; i < buckets.size(); ++i) {
      buckets[i] = {.data = out + ((ends[i] - counts.back()[i]) * type_.size), .size = counts.back()[i]};
    }

    nodes = measured_nodes_of(buckets);
    input.for_each([&](std::size_t chunk) {
      std::vector<cursor> cursors(buckets.size());
      for (std::size_t i = 0; i < buckets.size(); ++i) {
        auto* const start = static_cast<std::byte*>(buckets[i].data);
        cursors[i] = {.next = start + (chunk == 0 ? 0 : counts[chunk - 1][i] * type_.size),
                      .end = start + (counts[chunk][i] * type_.size)};
      }
      note_writes(cursors, nodes);
      scatter_chunk(input, chunk, sorter, cursors.data());
    });
    return buckets;
  }

  /// Empty unless the run is measured. A chunk's writes are too short to ask the kernel about each.
  [[nodiscard]] std::vector<int> measured_nodes_of(std::span<const item_span> buckets) const {
    if (!owner_.traffic()) return {};
    return find_nodes(owner_.layout().machine(), buckets.size(), [&](std::size_t i) {
      // A page has no node before it is written, and `prepare_pages` leaves a small array alone.
      if (buckets[i].size > 0) *middle_of(buckets[i]) = std::byte{};
      return home{.address = middle_of(buckets[i])};
    });
  }

  void note_writes(std::span<const cursor> cursors, std::span<const int> nodes) const {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      bytes += static_cast<std::size_t>(cursors[i].end - cursors[i].next);
      if (i + 1 < nodes.size() && nodes[i + 1] == nodes[i]) continue;
      owner_.traffic().note_on_node(access::write, nodes[i], std::exchange(bytes, 0));
    }
  }

  [[nodiscard]] std::byte* middle_of(const item_span& bucket) const noexcept {
    return static_cast<std::byte*>(bucket.data) + (bucket.size / 2 * type_.size);
  }

  [[nodiscard]] std::vector<std::size_t> count_chunk(const chunks& input, std::size_t chunk,
                                                     const classifier& sorter) const {
    std::vector<std::size_t> counts(sorter.buckets());
    const auto count = [&](const std::byte* record, std::span<std::uint64_t> ordinals) {
      sorter.rescale(ordinals);
      const auto bucket_of = sorter.lookup();
      const std::size_t size = type_.size;
      std::size_t* const own = counts.data();
      for (const std::uint64_t ordinal : ordinals) {
        prefetch_past(std::exchange(record, record + size), 2 * batch * size);
        ++own[bucket_of(ordinal)];
      }
    };
    with_ordinals(input, input.start_of(chunk), input.start_of(chunk + 1), count);
    return counts;
  }

  void scatter_chunk(const chunks& input, std::size_t chunk, const classifier& sorter, cursor* cursors) const {
    const auto scatter = [&](const std::byte* records, std::span<std::uint64_t> ordinals) {
      sorter.rescale(ordinals);
      with_record_size(type_.size, [&](auto size) { scatter_batch(records, size, ordinals, sorter, cursors); });
    };
    with_ordinals(input, input.start_of(chunk), input.start_of(chunk + 1), scatter);
  }

  void sort_buckets(std::span<const item_span> buckets, std::span<const int> nodes, std::size_t size) const {
    const std::size_t cached = cache_sorter::most_records(type_.size);
    const std::size_t large = std::max(largest_group_for_one_worker(size, owner_), cached);
    made_per_seat<cache_sorter> sorters(owner_);
    owner_.for_each_task_near(
        buckets.size(), [&](std::size_t index) { return home{.address = middle_of(buckets[index])}; },
        [&](std::size_t index, std::size_t seat) {
          const item_span bucket = buckets[index];
          for (const access kind : {access::read, access::write}) {
            if (!nodes.empty() && bucket.size <= large)
              owner_.traffic().note_on_node(kind, nodes[index], bucket.size * type_.size);
          }
          if (bucket.size <= cached) {
            sorters.of(seat).sort(static_cast<std::byte*>(bucket.data), bucket.size, type_);
          } else if (bucket.size <= large) {
            record_sorter(type_, owner_.inner()).sort_in_place(bucket, size);
          }
        });
    sorters.clear(owner_, [](cache_sorter& /*each*/, std::size_t /*seat*/) {});
    for (const item_span& bucket : buckets) {
      if (bucket.size > large) sort_in_place(bucket, size);
    }
  }

  void sort_in_place(const item_span& bucket, std::size_t whole) const {
    // Only a key that changes its answers leaves everything in one bucket.
    if (bucket.size == whole) return;
    const sort_source in_place{{&bucket, 1}, bucket.size};
    if (in_order(chunks(in_place, type_.size, owner_))) return;
    struct alignas(largest_sorted_record) unit {};
    placed_memory memory = owner_.allocate<unit>((bucket.size * type_.size / sizeof(unit)) + 1);
    join_records(in_place, memory.data(), type_.size, owner_);
    const item_span copy{.data = memory.data(), .size = bucket.size};
    sort({{&copy, 1}, copy.size, [&] { memory = {}; }},
         [&](std::span<const std::size_t> /*bucket_ends*/) { return static_cast<std::byte*>(bucket.data); });
  }

  const record_type& type_;
  const run& owner_;
};

void sort_into(const sort_source& in, const record_type& type, const run& owner, result_maker make_result) {
  // Several workers are faster than one well before the records outgrow its cache.
  if (in.size > cache_sorter::most_records(type.size) / (owner.seats() == 1 ? 1 : 4))
    return record_sorter(type, owner).sort(in, make_result);
  std::byte* const records = make_result({});
  std::byte* next = records;
  for (const item_span& each : in.spans) {
    next = std::copy_n(static_cast<const std::byte*>(each.data), each.size * type.size, next);
  }
  cache_sorter().sort(records, in.size, type);
  if (const traffic_log traffic = owner.traffic(); traffic && in.size > 0) {
    traffic.note_on_node(access::read, traffic.node_of(in.spans.front().data), in.size * type.size);
    traffic.note_on_node(access::write, traffic.node_of(records), in.size * type.size);
  }
}

/// The usual stripes, with each end moved to that of a bucket, so that one node has all of a bucket to sort.
std::vector<stripe> stripes_of_buckets(std::span<const std::size_t> bucket_ends, std::size_t record_size,
                                       const worker_layout& layout) {
  const std::size_t size = bucket_ends.empty() ? 0 : bucket_ends.back();
  if (size / layout.workers().size() <= ordered_block_for(size)) return {};
  const std::vector<stripe> usual = deal_stripes(size, ordered_block_for(size), layout, bucket_ends.size() / 2);
  // Huge pages save more than a few buckets that lie on two nodes cost.
  const bool has_huge_pages = size / usual.size() * record_size >= huge_page_bytes;
  std::vector<stripe> stripes;
  for (const stripe& each : usual) {
    auto nearest = std::ranges::lower_bound(bucket_ends, each.end);
    if (nearest != bucket_ends.begin() && each.end - nearest[-1] < *nearest - each.end) --nearest;
    const std::size_t on_huge_page =
        ((*nearest * record_size) + (huge_page_bytes / 2)) / huge_page_bytes * huge_page_bytes / record_size;
    extend(stripes, has_huge_pages && *nearest < size ? std::min(on_huge_page, size) : *nearest, each.node);
  }
  // A few keys may have most of the records.
  return size / stripes.size() <= 2 * size / usual.size() ? stripes : usual;
}

}  // namespace

placed_memory sort_records(const sort_source& in, const record_type& type, std::size_t alignment, const run& owner) {
  placed_memory memory;
  sort_into(in, type, owner, [&](std::span<const std::size_t> bucket_ends) {
    memory = owner.allocate_beside(in.size, type.size, alignment, std::nullopt,
                                   [&] { return stripes_of_buckets(bucket_ends, type.size, owner.layout()); });
    return static_cast<std::byte*>(memory.data());
  });
  return memory;
}

void sort_keys(const sort_source& in, keyed_index* out, const run& owner) {
  const auto ordinals_of = [](const void* records, std::size_t count, std::uint64_t* ordinals) {
    for (std::size_t i = 0; i < count; ++i) ordinals[i] = static_cast<const keyed_index*>(records)[i].ordinal;
  };
  sort_into(in, {sizeof(keyed_index), ordinals_of}, owner,
            [&](std::span<const std::size_t> /*bucket_ends*/) { return reinterpret_cast<std::byte*>(out); });
}

placed_array<keyed_index> sort_keys(placed_array<keyed_index> keys, const run& owner) {
  placed_array<keyed_index> out(owner.allocate<keyed_index>(keys.size()), keys.size());
  const item_span all{.data = keys.data(), .size = keys.size()};
  sort_keys({{&all, 1}, all.size, [&] { keys = {}; }}, out.data(), owner);
  return out;
}

placed_array<void*> addresses_in_order(std::span<void* const> addresses, std::span<const keyed_index> keys,
                                       const run& owner) {
  placed_array<void*> out(owner.allocate<void*>(keys.size()), keys.size());
  for_each_slice(keys.size(), owner, [&](std::size_t lo, std::size_t hi) {
    for (; lo < hi; ++lo) out[lo] = addresses[keys[lo].index];
  });
  return out;
}

}  // namespace numastream::detail
