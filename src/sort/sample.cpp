#include "sort/sample.hpp"

#include <algorithm>
#include <vector>

#include "numastream/detail/keys/hashing.hpp"
#include "sort/item_writers.hpp"

namespace numastream::detail {
namespace {

// Reading a page back for each sample would read much of the input.
constexpr std::size_t samples_per_page_on_disk = 8;

/// One of `[0, size)` from the `index`th of `count` equal parts. It is picked at random, or else input that repeats
/// with the right period would give the same key every time.
std::size_t pick(std::size_t index, std::size_t count, std::size_t size, std::size_t seed) {
  const std::size_t lo = index * size / count;
  return lo + (spread_bits(seed + index) % (((index + 1) * size / count) - lo));
}

/// How many samples fit in a small part of the budget. They are held as bytes and as items, by every rank.
std::size_t affordable(const sort_input& in, const rank_link* ranks) {
  const std::size_t bytes = in.share().limit() / 16 / (ranks != nullptr ? ranks->size() : 1);
  return std::max<std::size_t>(bytes / in.mean_item_length(), 4);
}

/// Each sample's position and then its frame. A type need not be copyable, but this one can be written.
std::vector<bytes> write_samples(const sort_input& in, std::span<const std::size_t> positions, std::size_t count) {
  const std::size_t per_page = in.is_live() ? 1 : samples_per_page_on_disk;
  const std::size_t pages = std::min(in.page_count(), std::max<std::size_t>(count / per_page, 2));
  std::vector<bytes> written(pages);
  per_seat<page_reader> readers(in.owner());
  in.owner().for_each_task(pages, [&](std::size_t task, std::size_t seat) {
    const std::size_t index = pick(task, pages, in.page_count(), in.size());
    const item_span items = in.read(index, readers[seat]);
    const std::size_t taken = std::min(((task + 1) * count / pages) - (task * count / pages), items.size);
    for (std::size_t i = 0; i < taken; ++i) {
      const std::size_t offset = pick(i, taken, items.size, positions[index]);
      put(written[task], positions[index] + offset);
      append_frame(written[task], items.between(offset, offset + 1, in.type()), in.type());
    }
  });
  return written;
}

}  // namespace

sample::sample(const sort_input& in, std::span<const std::size_t> positions, std::size_t wanted,
               const sort_rules& rules, rank_link* ranks)
    : copies_({in.kinds(), "sorted", page_store::role::result}, in.share(), in.owner()) {
  const std::vector<bytes> own =
      write_samples(in, positions, std::clamp<std::size_t>(wanted, 4, affordable(in, ranks)));
  delivery all;
  for (const bytes& each : own) all.chunks.push_back(chunk_of(each));
  if (ranks != nullptr) all = ranks->all_gather(all.chunks);

  std::vector<std::size_t> sampled_at;
  item_writers writers(copies_, rules);
  page_reader reader;
  for (chunk rest : all.chunks) {
    while (!rest.empty()) {
      sampled_at.push_back(take<std::size_t>(rest));
      writers.of(0).add(reader.decode(rest, in.kinds()));
    }
  }
  writers.finish();
  copies_.seal();

  placed_array<positioned_item> items(in.owner().allocate<positioned_item>(copies_.size()), copies_.size());
  for (std::size_t index = 0, next = 0; index < copies_.page_count(); ++index) {
    const item_span some = copies_.read(index, reader);
    for (std::size_t i = 0; i < some.size; ++i, ++next) items[next] = {some.at(i, in.type()), sampled_at[next]};
  }
  const auto less = [&](positioned_item a, positioned_item b) { return comes_before(a, b, rules); };
  sorted_ = merge_sort(std::move(items), less, in.owner());
}

}  // namespace numastream::detail
