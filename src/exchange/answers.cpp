#include "numastream/detail/exchange/answers.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace numastream::detail {
namespace {

constexpr std::array kinds{&codec_of<std::uint16_t>};
constexpr std::size_t batch = 512;

template <class T>
std::span<const T> typed(chunk received) noexcept {
  return {reinterpret_cast<const T*>(received.data()), received.size() / sizeof(T)};
}

}  // namespace

answers::answers(std::size_t tasks, exchange& items)
    : partitions_(items.partitions()),
      tasks_(tasks),
      by_partition_(partitions_),
      charge_(&items.share(), (tasks + 8) * partitions_ * sizeof(std::size_t)),
      routes_({kinds, items.what().stage}, items.share(), items.owner()),
      writers_(items.owner()) {
  items.observe_pages([this](const page& added) {
    std::vector<std::size_t>& counts = tasks_[added.order.origin].ends;
    for (std::size_t partition = 0; partition < partitions_; ++partition) {
      const auto [lo, hi] = added.bounds_of(partition);
      counts[partition] += hi - lo;
    }
  });
}

void answers::begin_task(std::size_t task, std::size_t seat) {
  tasks_[task].ends.resize(partitions_);
  writers_.of(seat, routes_, seat).restart_at(task);
}

void answers::note_sent(std::span<const std::uint16_t> partitions, std::size_t seat) {
  page_writer<std::uint16_t>& out = *writers_.find(seat);
  try {
    out.end_at(std::copy_n(partitions.data(), partitions.size(), out.reserve(partitions.size())));
  } catch (...) {
    routes_.note_failure();
    throw;
  }
}

std::size_t answers::end_sending() {
  finish_writers(writers_, routes_.owner());
  routes_.seal();
  // The bits by partition grow by doubling, and are still there while those by task are made.
  require_room(routes_.size() / 2, routes_.what().stage);
  charge_.set(charge_.size() + (routes_.size() / 2));
  routes_.leave_room();
  return routes_.length();
}

void answers::deliver(const exchange& items) {
  accumulate_counts();
  delivery storage;
  std::vector<bit_address> firsts;
  if (items.owner().ranks() != nullptr) {
    firsts = fetch_from_owners(items, storage);
  } else {
    for (std::size_t partition = 0; partition < partitions_; ++partition) {
      const bit_list& all = of_partition(partition);
      firsts.push_back({all.words().data(), all.size() - items_in(partition)});
    }
  }
  items.owner().for_each_task_near(
      tasks_.size(), [&](std::size_t task) { return routes_.home_from(task); },
      [&](std::size_t task, std::size_t /*seat*/) { replay(task, firsts); });
  by_partition_ = std::vector<padded_bits>();
  routes_.release_all();
}

void answers::accumulate_counts() {
  constexpr std::size_t partitions_per_task = 32;
  routes_.owner().for_each_task((partitions_ + partitions_per_task - 1) / partitions_per_task, [&](std::size_t index) {
    const std::size_t end = std::min((index + 1) * partitions_per_task, partitions_);
    for (std::size_t task = 1; task < tasks_.size(); ++task) {
      for (std::size_t i = index * partitions_per_task; i < end; ++i) tasks_[task].ends[i] += tasks_[task - 1].ends[i];
    }
  });
}

std::size_t answers::items_in(std::size_t partition) const noexcept {
  return tasks_.empty() ? 0 : tasks_.back().ends[partition];
}

// Each rank tells the owners how many items it sent to their partitions. An owner replies, for each of those, with the
// place of the rank's first bit in its word, and then the words.
std::vector<answers::bit_address> answers::fetch_from_owners(const exchange& items, delivery& storage) const {
  rank_link& link = *items.owner().ranks();
  std::vector<std::size_t> counts(partitions_);
  for (std::size_t partition = 0; partition < partitions_; ++partition) counts[partition] = items_in(partition);
  std::vector<chunk_list> outgoing(link.size());
  for (std::size_t rank = 0; rank < link.size(); ++rank) {
    const interval owned = items.partitions_of(rank);
    if (!owned.empty()) outgoing[rank] = {chunk_of(std::span(counts).subspan(owned.lo, owned.size()))};
  }
  const delivery asked = link.exchange(outgoing);

  const interval own = items.own_partitions();
  std::vector<std::vector<std::uint64_t>> replies(asked.chunks.size());
  for (std::size_t partition = own.lo; partition < own.hi; ++partition) {
    const bit_list& all = by_partition_[partition].bits;
    for (std::size_t rank = link.size(), end = all.size(); rank-- > 0;) {
      const std::size_t count = typed<std::size_t>(asked.chunks[rank])[partition - own.lo];
      const std::size_t start = end - count;
      const auto words = all.words().subspan(start / 64, ((start % 64) + count + 63) / 64);
      replies[rank].push_back(start % 64);
      replies[rank].insert(replies[rank].end(), words.begin(), words.end());
      end = start;
    }
  }
  outgoing.assign(link.size(), {});
  for (std::size_t rank = 0; rank < replies.size(); ++rank) outgoing[rank] = {chunk_of(replies[rank])};
  storage = link.exchange(outgoing);

  std::vector<bit_address> firsts;
  for (const chunk reply : storage.chunks) {
    for (std::span<const std::uint64_t> rest = typed<std::uint64_t>(reply); !rest.empty();) {
      const std::size_t words = (rest.front() + counts[firsts.size()] + 63) / 64;
      firsts.push_back({rest.data() + 1, rest.front()});
      rest = rest.subspan(1 + words);
    }
  }
  return firsts;
}

void answers::replay(std::size_t task, std::span<const bit_address> firsts) {
  // The task's answers are brought together first, so that they stay in the cache. Zeros lead, for `no_partition`.
  std::vector<std::uint64_t> words(batch / 64);
  std::vector<std::size_t> cursors(partitions_ + 1);
  for (std::size_t partition = 0; partition < partitions_; ++partition) {
    const std::size_t start = firsts[partition].index + (task > 0 ? tasks_[task - 1].ends[partition] : 0);
    const std::size_t end = firsts[partition].index + tasks_[task].ends[partition];
    cursors[partition] = (64 * words.size()) + (start % 64);
    words.insert(words.end(), firsts[partition].words + (start / 64), firsts[partition].words + ((end + 63) / 64));
  }
  const interval pages{routes_.first_page_from(task), routes_.first_page_from(task + 1)};
  bit_list bits;
  bits.reserve(routes_.start_of(pages.hi) - routes_.start_of(pages.lo));
  page_reader reader;
  std::array<std::uint8_t, batch> flags;
  for (std::size_t page = pages.lo; page < pages.hi; ++page) {
    const std::span<const std::uint16_t> route = routes_.read_whole(page, reader).as<std::uint16_t>();
    for (std::size_t first = 0; first < route.size(); first += batch) {
      const std::size_t count = std::min(batch, route.size() - first);
      cursors.back() = 0;
      std::size_t* const next = cursors.data();
      const std::uint64_t* const all = words.data();
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t index = next[route[first + i]]++;
        flags[i] = static_cast<std::uint8_t>((all[index / 64] >> (index % 64)) & 1U);
      }
      bits.append({flags.data(), count});
    }
  }
  tasks_[task].bits = std::move(bits);
}

}  // namespace numastream::detail
