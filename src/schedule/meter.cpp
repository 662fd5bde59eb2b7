#include "schedule/meter.hpp"

#include <algorithm>
#include <system_error>

#include "machine/cpu_mask.hpp"
#include "machine/pages.hpp"
#include "numastream/detail/schedule/block.hpp"

namespace numastream::detail {

void block::measure_memory(const void* address, std::size_t bytes) const { meter->read(address, bytes); }
void block::note_read_from(int node, std::size_t bytes) const { meter->read_from(node, bytes); }
void block::note_unknown(std::string_view reason, std::size_t bytes) const { meter->read_unknown(reason, bytes); }

void meter::start() noexcept { started_at_ = now(); }

void meter::stop() {
  settle();
  activity.busy_seconds += static_cast<double>(now() - started_at_) * 1e-9;
}

int meter::worker_node() const noexcept { return simulated_ ? simulated_node_ : current_node(); }

void meter::read(const void* address, std::size_t bytes) {
  const int node = worker_node();
  for (const auto* start = static_cast<const std::byte*>(address); bytes > 0;) {
    read_range* last = pending_count_ > 0 ? &pending_[pending_count_ - 1] : nullptr;
    if (last == nullptr || last->start + last->bytes != start || last->worker_node != node ||
        last->bytes == longest_stretch) {
      if (pending_count_ == (calm_ >= enough_calm ? batch : enough_calm + 1)) settle();
      last = &(pending_[pending_count_++] = {.start = start, .bytes = 0, .worker_node = node});
    }
    const std::size_t added = std::min(bytes, longest_stretch - last->bytes);
    last->bytes += added;
    start += added;
    bytes -= added;
  }
}

void meter::read_unknown(std::string_view reason, std::size_t bytes) {
  if (bytes == 0) return;
  auto entry = unknown.find(reason);
  if (entry == unknown.end()) entry = unknown.emplace(reason, 0).first;
  entry->second += bytes;
}

void meter::add(int worker_node, int memory_node, std::size_t bytes) {
  if (worker_node < 0) {
    read_unknown("getcpu failed, so the worker's node is not known", bytes);
  } else if (memory_node >= 0) {
    if (bytes > 0) traffic[{worker_node, memory_node}] += bytes;
  } else if (simulated_) {
    read_unknown("only placed arrays have a node on a simulated machine", bytes);
  } else if (!refusal_.empty()) {
    read_unknown(refusal_, bytes);
  } else {
    read_unknown("the kernel gives no node for pages that were never written or are not resident", bytes);
  }
}

void meter::locate(std::span<const void*> addresses, std::span<int> nodes) {
  if (simulated_) {
    planned_page_nodes(addresses, nodes);
  } else if (const int failure = query_page_nodes(addresses, nodes); failure != 0 && refusal_.empty()) {
    refusal_ = "the kernel refused move_pages: " + std::generic_category().message(failure);
  }
}

void meter::settle() {
  const std::span<const read_range> reads(pending_.data(), std::exchange(pending_count_, 0));
  if (reads.empty()) return;
  const std::size_t each = calm_ >= enough_calm ? 1 : probes;
  std::array<const void*, batch * probes> addresses;
  std::array<int, batch * probes> nodes;
  for (std::size_t i = 0; i < reads.size() * each; ++i) {
    // Random places let no regular pattern of pages hide, and the two ends catch a border.
    const read_range& read = reads[i / each];
    random_ = (random_ * 1664525U) + 1013904223U;
    const std::size_t end = i % each == 2 ? 0 : read.bytes - 1;
    addresses[i] = read.start + (i % each < 2 ? (random_ * std::uint64_t{read.bytes}) >> 32U : end);
  }
  locate(std::span(addresses).first(reads.size() * each), std::span(nodes).first(reads.size() * each));
  for (std::size_t i = 0; i < reads.size(); ++i) {
    const std::span<const int> found = std::span(nodes).subspan(i * each, each);
    const bool as_before = std::exchange(last_node_, found[0]) == found[0];
    const bool agree = each == 1 ? as_before : std::ranges::count(found, found[0]) == probes;
    calm_ = agree && as_before ? calm_ + 1 : 0;
    if (agree && (suspicion_ == 0 || reads[i].bytes <= page_bytes())) {
      add(reads[i].worker_node, found[0], reads[i].bytes);
    } else {
      settle_page_by_page(reads[i]);
    }
  }
}

void meter::settle_page_by_page(const read_range& read) {
  constexpr std::size_t most_pages = (longest_stretch / 4096) + 1;
  std::array<const void*, most_pages> addresses;
  std::array<std::size_t, most_pages> sizes;
  std::array<int, most_pages> nodes;
  std::size_t count = 0;
  for (std::size_t offset = 0; offset < read.bytes; offset += sizes[count++]) {
    addresses[count] = read.start + offset;
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(addresses[count]) % page_bytes();
    sizes[count] = std::min(page_bytes() - into_page, read.bytes - offset);
  }
  locate({addresses.data(), count}, {nodes.data(), count});
  bool mixed = false;
  for (std::size_t page = 0, bytes = 0; page < count; ++page) {
    bytes += sizes[page];
    if (page + 1 < count && nodes[page + 1] == nodes[page]) continue;
    mixed |= page + 1 < count;
    add(read.worker_node, nodes[page], std::exchange(bytes, 0));
  }
  suspicion_ = mixed ? 16 : std::max(suspicion_ - 1, 0);
}

}  // namespace numastream::detail
