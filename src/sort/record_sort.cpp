// Records are dealt into buckets that fit a core's cache, in one stable pass, and each bucket is then sorted there.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

#include "numastream/keys/hashing.hpp"
#include "numastream/terminals/to_array.hpp"
#include "sort/cache_sort.hpp"
#include "sort/chunks.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t most_buckets = 1024;
constexpr std::size_t samples_per_bucket = 12;
constexpr std::size_t batch = 256;

/// Tells an ordinal's bucket by looking its leading bits up in a table, which a sample has made fit the data.
class classifier {
 public:
  classifier(std::span<const std::uint64_t> sample, std::size_t wanted) {
    const auto [least, greatest] = std::ranges::minmax(sample);
    const auto cell_bits = static_cast<unsigned>(std::bit_width(wanted - 1)) + 3;
    least_ = least;
    shift_ = std::max(static_cast<unsigned>(std::bit_width(greatest - least)), cell_bits) - cell_bits;
    last_ = ((greatest - least) >> shift_) + 1;
    table_.resize(last_ + 2);
    for (const std::uint64_t ordinal : sample) ++table_[cell_of(ordinal, least_, shift_, last_)];
    // A full cell gets a bucket to itself, so that a common key is set apart from its neighbours.
    const std::size_t full = sample.size() / wanted;
    std::size_t filled = 0;
    for (std::uint16_t& entry : table_) {
      if (&entry != table_.data() && filled + entry > full) {
        ++buckets_;
        filled = 0;
      }
      filled += std::exchange(entry, static_cast<std::uint16_t>(buckets_ - 1));
    }
  }

  [[nodiscard]] std::size_t buckets() const noexcept { return buckets_; }

  /// A function from ordinal to bucket, whose copy of the parameters stays in registers.
  [[nodiscard]] auto lookup() const noexcept {
    return [table = table_.data(), least = least_, shift = shift_, last = last_](std::uint64_t ordinal) -> std::size_t {
      return table[cell_of(ordinal, least, shift, last)];
    };
  }

 private:
  // The first and the last cell are for what lies outside the sample.
  static std::size_t cell_of(std::uint64_t ordinal, std::uint64_t least, unsigned shift, std::uint64_t last) noexcept {
    return ordinal < least ? 0 : std::min((ordinal - least) >> shift, last) + 1;
  }

  std::uint64_t least_;
  unsigned shift_;
  std::uint64_t last_;
  std::vector<std::uint16_t> table_;
  std::size_t buckets_ = 1;
};

/// Where one chunk puts its records of one bucket.
struct cursor {
  std::byte* next;
  std::byte* end;
};

class record_sorter {
 public:
  record_sorter(const record_type& type, const run& owner) : type_(type), owner_(owner) {}

  void sort(const sort_source& in, std::byte* out) const {
    const chunks input(in, type_.size, owner_);
    const std::size_t ideal = cache_sorter::most_records(type_.size) / 8;
    const std::size_t wanted = std::clamp(std::max(in.size / ideal, input.count()), std::size_t{4}, most_buckets);
    const std::vector<std::uint64_t> sample = sample_of(input, in.size, std::max(wanted * samples_per_bucket, batch));
    if (std::ranges::is_sorted(sample) && in_order(input)) return join_records(in, out, type_.size, owner_);
    const std::vector<stretch> buckets = deal(input, classifier(sample, wanted), out, in.size);
    in.release();
    sort_buckets(buckets, in.size);
  }

 private:
  [[nodiscard]] std::vector<std::uint64_t> sample_of(const chunks& input, std::size_t size, std::size_t count) const {
    std::vector<const std::byte*> places(count);
    const std::size_t step = size / count;
    for (std::size_t i = 0; i < count; ++i) places[i] = input.address_of((i * size / count) + (spread_bits(i) % step));
    std::vector<std::uint64_t> sample(count);
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(places[std::min(i + 16, count - 1)]);
      type_.ordinals_of(places[i], 1, &sample[i]);
    }
    return sample;
  }

  /// Calls `visit(records, ordinals)` over `[lo, hi)`, a batch at a time.
  template <class Visit>
  void with_ordinals(const chunks& input, std::size_t lo, std::size_t hi, const Visit& visit) const {
    std::array<std::uint64_t, batch> ordinals;
    input.visit(lo, hi, batch, [&](const std::byte* records, std::size_t /*position*/, std::size_t count) {
      type_.ordinals_of(records, count, ordinals.data());
      visit(records, std::span<const std::uint64_t>(ordinals.data(), count));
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

  std::vector<stretch> deal(const chunks& input, const classifier& sorter, std::byte* out, std::size_t size) const {
    std::vector<std::vector<std::size_t>> counts(input.count());
    input.for_each([&](std::size_t chunk) {
      counts[chunk].resize(sorter.buckets());
      with_ordinals(input, input.start_of(chunk), input.start_of(chunk + 1),
                    [&](const std::byte* /*records*/, std::span<const std::uint64_t> ordinals) {
                      const auto bucket_of = sorter.lookup();
                      std::size_t* const own = counts[chunk].data();
                      for (const std::uint64_t ordinal : ordinals) ++own[bucket_of(ordinal)];
                    });
    });
    prepare_pages(out, size * type_.size, owner_);

    std::vector<stretch> buckets(sorter.buckets());
    std::vector<std::vector<cursor>> cursors(input.count(), std::vector<cursor>(buckets.size()));
    for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket) {
      buckets[bucket].data = out;
      for (std::size_t chunk = 0; chunk < input.count(); ++chunk) {
        cursors[chunk][bucket] = {.next = out, .end = out + (counts[chunk][bucket] * type_.size)};
        out = cursors[chunk][bucket].end;
        buckets[bucket].size += counts[chunk][bucket];
      }
    }
    input.for_each([&](std::size_t chunk) { deal_chunk(input, chunk, sorter, cursors[chunk].data()); });
    return buckets;
  }

  void deal_chunk(const chunks& input, std::size_t chunk, const classifier& sorter, cursor* cursors) const {
    cursor* spare = cursors;
    with_record_size(type_.size, [&](auto size) {
      with_ordinals(input, input.start_of(chunk), input.start_of(chunk + 1),
                    [&, cursors](const std::byte* record, std::span<const std::uint64_t> ordinals) {
                      const auto bucket_of = sorter.lookup();
                      cursor* const own = cursors;
                      for (const std::uint64_t ordinal : ordinals) {
                        cursor* target = own + bucket_of(ordinal);
                        // A key that differs from call to call, as for a shuffle, must still lose no record.
                        if (target->next == target->end) [[unlikely]] {
                          while (spare->next == spare->end) ++spare;
                          target = spare;
                        }
                        std::byte* const place = std::exchange(target->next, target->next + size);
                        __builtin_prefetch(place + size + 64, 1);
                        std::memcpy(place, std::exchange(record, record + size), size);
                      }
                    });
    });
  }

  /// A bucket that is a large share of the whole gets all workers. The rest are shared out between them.
  void sort_buckets(std::span<const stretch> buckets, std::size_t size) const {
    const std::size_t cached = cache_sorter::most_records(type_.size);
    const std::size_t large = owner_.seats() == 1 ? endless : std::max(size / (2 * owner_.seats()), cached);
    per_seat<cache_sorter> sorters(owner_);
    for_each_task_near(
        owner_, buckets.size(), [&](std::size_t index) { return buckets[index].data; },
        [&](std::size_t index, std::size_t seat) {
          const stretch bucket = buckets[index];
          if (bucket.size <= cached) {
            sorters[seat].sort(static_cast<std::byte*>(bucket.data), bucket.size, type_);
          } else if (bucket.size <= large) {
            record_sorter(type_, owner_.inner()).sort_in_place(bucket, size);
          }
        });
    for (const stretch& bucket : buckets) {
      if (bucket.size > large) sort_in_place(bucket, size);
    }
  }

  void sort_in_place(const stretch& bucket, std::size_t whole) const {
    // The least and the greatest of a sample never share a bucket, unless the key changes its answers.
    if (bucket.size == whole) return;
    const sort_source in_place{{&bucket, 1}, bucket.size};
    if (in_order(chunks(in_place, type_.size, owner_))) return;
    struct alignas(largest_sorted_record) unit {};
    placed_memory memory = owner_.allocate<unit>((bucket.size * type_.size / sizeof(unit)) + 1);
    join_records(in_place, memory.data(), type_.size, owner_);
    const stretch copy{memory.data(), bucket.size};
    sort({{&copy, 1}, copy.size, [&] { memory = {}; }}, static_cast<std::byte*>(bucket.data));
  }

  const record_type& type_;
  const run& owner_;
};

}  // namespace

void sort_records(const sort_source& in, void* out, const record_type& type, const run& owner) {
  auto* const records = static_cast<std::byte*>(out);
  if (in.size > cache_sorter::most_records(type.size) / 4) return record_sorter(type, owner).sort(in, records);
  std::byte* next = records;
  for (const stretch& each : in.stretches) {
    next = std::copy_n(static_cast<const std::byte*>(each.data), each.size * type.size, next);
  }
  cache_sorter().sort(records, in.size, type);
}

void sort_ranks(const sort_source& in, ranked* out, const run& owner) {
  sort_records(in, out,
               {sizeof(ranked),
                [](const void* records, std::size_t count, std::uint64_t* ordinals) {
                  for (std::size_t i = 0; i < count; ++i) ordinals[i] = static_cast<const ranked*>(records)[i].ordinal;
                }},
               owner);
}

placed_array<ranked> sort_ranks(placed_array<ranked> ranks, const run& owner) {
  placed_array<ranked> out(owner.allocate<ranked>(ranks.size()), ranks.size());
  const stretch all{ranks.data(), ranks.size()};
  sort_ranks({{&all, 1}, all.size, [&] { ranks = {}; }}, out.data(), owner);
  return out;
}

placed_array<void*> in_ranked_order(std::span<void* const> places, std::span<const ranked> ranks, const run& owner) {
  constexpr std::size_t chunk = 16384;
  placed_array<void*> out(owner.allocate<void*>(ranks.size()), ranks.size());
  owner.for_each_task((ranks.size() + chunk - 1) / chunk, [&](std::size_t index) {
    const std::size_t end = std::min((index + 1) * chunk, ranks.size());
    for (std::size_t i = index * chunk; i < end; ++i) out[i] = places[ranks[i].index];
  });
  return out;
}

}  // namespace numastream::detail
