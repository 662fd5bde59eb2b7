// Records are scattered into buckets that fit a core's cache, in one stable pass, and each bucket is then sorted there.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "numastream/detail/base/prefetch.hpp"
#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/pipeline/to_array.hpp"
#include "sort/cache_sort.hpp"
#include "sort/chunks.hpp"
#include "sort/classifier.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t samples_per_bucket = 12;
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

class record_sorter {
 public:
  record_sorter(const record_type& type, const run& owner) : type_(type), owner_(owner) {}

  void sort(const sort_source& in, std::byte* out) const {
    const chunks input(in, type_.size, owner_);
    const std::size_t wanted = buckets_for(in.size);
    const std::vector<std::uint64_t> sample = sample_of(input, in.size, std::max(wanted * samples_per_bucket, batch));
    if (std::ranges::is_sorted(sample) && in_order(input)) return join_records(in, out, type_.size, owner_);
    const std::vector<item_span> buckets = scatter(input, classifier::fitted_to(sample, wanted), out, in.size);
    in.release();
    sort_buckets(buckets, in.size);
  }

 private:
  /// A scatter slows down past about a thousand buckets, so there are more only to give each worker several.
  [[nodiscard]] std::size_t buckets_for(std::size_t size) const {
    const std::size_t for_cache = std::min<std::size_t>(size / (cache_sorter::most_records(type_.size) / 8), 1024);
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

  std::vector<item_span> scatter(const chunks& input, const classifier& sorter, std::byte* out,
                                 std::size_t size) const {
    std::vector<std::vector<std::size_t>> counts(input.count());
    input.for_each([&](std::size_t chunk) { counts[chunk] = count_chunk(input, chunk, sorter); });
    prepare_pages(out, size * type_.size, owner_);

    // Each count becomes the number of the bucket's records up to the end of that chunk.
    constexpr std::size_t buckets_per_task = 32;
    std::vector<item_span> buckets(sorter.buckets());
    owner_.for_each_task((buckets.size() + buckets_per_task - 1) / buckets_per_task, [&](std::size_t task) {
      const std::size_t end = std::min((task + 1) * buckets_per_task, buckets.size());
      for (std::size_t chunk = 1; chunk < input.count(); ++chunk) {
        for (std::size_t i = task * buckets_per_task; i < end; ++i) counts[chunk][i] += counts[chunk - 1][i];
      }
    });
    for (std::size_t i = 0; i < buckets.size(); ++i) {
      buckets[i] = {.data = std::exchange(out, out + (counts.back()[i] * type_.size)), .size = counts.back()[i]};
    }

    input.for_each([&](std::size_t chunk) {
      std::vector<cursor> cursors(buckets.size());
      for (std::size_t i = 0; i < buckets.size(); ++i) {
        auto* const start = static_cast<std::byte*>(buckets[i].data);
        cursors[i] = {.next = start + (chunk == 0 ? 0 : counts[chunk - 1][i] * type_.size),
                      .end = start + (counts[chunk][i] * type_.size)};
      }
      scatter_chunk(input, chunk, sorter, cursors.data());
    });
    return buckets;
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

  void sort_buckets(std::span<const item_span> buckets, std::size_t size) const {
    const std::size_t cached = cache_sorter::most_records(type_.size);
    const std::size_t large = std::max(largest_group_for_one_worker(size, owner_), cached);
    per_seat<cache_sorter> sorters(owner_);
    owner_.for_each_task_near(
        buckets.size(), [&](std::size_t index) { return home{.address = buckets[index].data}; },
        [&](std::size_t index, std::size_t seat) {
          const item_span bucket = buckets[index];
          if (bucket.size <= cached) {
            sorters[seat].sort(static_cast<std::byte*>(bucket.data), bucket.size, type_);
          } else if (bucket.size <= large) {
            record_sorter(type_, owner_.inner()).sort_in_place(bucket, size);
          }
        });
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
    sort({{&copy, 1}, copy.size, [&] { memory = {}; }}, static_cast<std::byte*>(bucket.data));
  }

  const record_type& type_;
  const run& owner_;
};

}  // namespace

void sort_records(const sort_source& in, void* out, const record_type& type, const run& owner) {
  auto* const records = static_cast<std::byte*>(out);
  // Several workers are faster than one well before the records outgrow its cache.
  if (in.size > cache_sorter::most_records(type.size) / (owner.seats() == 1 ? 1 : 4))
    return record_sorter(type, owner).sort(in, records);
  std::byte* next = records;
  for (const item_span& each : in.spans) {
    next = std::copy_n(static_cast<const std::byte*>(each.data), each.size * type.size, next);
  }
  cache_sorter().sort(records, in.size, type);
}

void sort_keys(const sort_source& in, keyed_index* out, const run& owner) {
  sort_records(in, out,
               {sizeof(keyed_index),
                [](const void* records, std::size_t count, std::uint64_t* ordinals) {
                  for (std::size_t i = 0; i < count; ++i)
                    ordinals[i] = static_cast<const keyed_index*>(records)[i].ordinal;
                }},
               owner);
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
