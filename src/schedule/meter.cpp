#include "schedule/meter.hpp"

#include <algorithm>
#include <system_error>

#include "machine/cpu_mask.hpp"
#include "machine/pages.hpp"
#include "numastream/detail/schedule/pace.hpp"

namespace numastream::detail {
namespace {

thread_local meter* meter_in_use = nullptr;

}  // namespace

void traffic_log::note_range(access kind, const void* address, std::size_t bytes) const {
  meter_->note(kind, address, bytes);
}
void traffic_log::note_on_node(access kind, int node, std::size_t bytes) const {
  if (meter_ != nullptr) meter_->note_on_node(kind, node, bytes);
}
void traffic_log::note_unknown(access kind, std::string_view reason, std::size_t bytes) const {
  if (meter_ != nullptr) meter_->note_unknown(kind, reason, bytes);
}
int traffic_log::node_of(const void* address) const { return meter_->node_of(address); }
int traffic_log::node_of_own(const void* address) const { return meter_->node_of_own(address); }

meter* meter::current() noexcept { return meter_in_use; }
meter::in_use::in_use(meter& own) noexcept : outer_(std::exchange(meter_in_use, &own)) {}
meter::in_use::~in_use() { meter_in_use = outer_; }

std::int64_t meter::busy_time() const noexcept { return now() - idle_; }

meter::task::task(meter& own) noexcept : own_(own), started_at_(own.busy_time()), turns_before_(own.in_turns_) {}

meter::task::~task() {
  own_.end_turn(own_.turn_);
  readings& seen = own_.seen_;
  const std::int64_t time = own_.busy_time() - started_at_;
  seen.work += time;
  seen.longest_task = std::max(seen.longest_task, time - (own_.in_turns_ - turns_before_));
}

void meter::begin_turn(const void* of) noexcept {
  if (turn_ != nullptr) return;
  turn_ = of;
  turn_started_at_ = busy_time();
}

void meter::end_turn(const void* of) noexcept {
  if (turn_ == nullptr || turn_ != of) return;
  turn_ = nullptr;
  const std::int64_t time = busy_time() - turn_started_at_;
  in_turns_ += time;
  auto* const entry = std::find_if(seen_.turns.data(), &seen_.turns.back(),
                                   [&](const auto& each) { return each.first == of || each.first == nullptr; });
  *entry = {of, entry->second + time};
}

idle_time::idle_time(meter* own) noexcept : own_(own), started_at_(own != nullptr ? now() : 0) {}
idle_time::~idle_time() {
  if (own_ != nullptr) own_->note_idle(now() - started_at_);
}

serial_step::serial_step(const void* lock) noexcept : lock_(lock) {
  if (meter_in_use != nullptr) meter_in_use->begin_turn(lock_);
}
serial_step::~serial_step() {
  if (meter_in_use != nullptr) meter_in_use->end_turn(lock_);
}

int meter::worker_node() const noexcept { return simulated_ ? simulated_node_ : current_node(); }

void meter::note(access kind, const void* address, std::size_t bytes) {
  seen_.bytes[static_cast<std::size_t>(kind)] += bytes;
  range_queue& pending = pending_[static_cast<std::size_t>(kind)];
  const int node = worker_node();
  for (const auto* start = static_cast<const std::byte*>(address); bytes > 0;) {
    touched_range* last = pending.size > 0 ? &pending.ranges[pending.size - 1] : nullptr;
    if (last == nullptr || last->start + last->bytes != start || last->worker_node != node ||
        last->bytes == longest_range) {
      if (pending.size == (pending.calm >= enough_calm ? pending.ranges.size() : enough_calm + 1)) settle(pending);
      last = &(pending.ranges[pending.size++] = {.start = start, .bytes = 0, .worker_node = node});
    }
    const std::size_t added = std::min(bytes, longest_range - last->bytes);
    last->bytes += added;
    start += added;
    bytes -= added;
  }
}

void meter::note_on_node(access kind, int node, std::size_t bytes) {
  seen_.bytes[static_cast<std::size_t>(kind)] += bytes;
  add(worker_node(), node, bytes);
}

void meter::note_unknown(access kind, std::string_view reason, std::size_t bytes) {
  seen_.bytes[static_cast<std::size_t>(kind)] += bytes;
  add_unknown(reason, bytes);
}

int meter::node_of(const void* address) {
  int node = no_node;
  locate({&address, 1}, {&node, 1});
  return node;
}

int meter::node_of_own(const void* address) {
  if (simulated_) return simulated_node_;
  const std::uintptr_t range = reinterpret_cast<std::uintptr_t>(address) / longest_range;
  if (range != last_own_.first) last_own_ = {range, node_of(address)};
  return last_own_.second;
}

void meter::add_unknown(std::string_view reason, std::size_t bytes) {
  if (bytes == 0) return;
  auto entry = seen_.unknown.find(reason);
  if (entry == seen_.unknown.end()) entry = seen_.unknown.emplace(reason, 0).first;
  entry->second += bytes;
}

void meter::add(int worker_node, int memory_node, std::size_t bytes) {
  if (worker_node < 0) {
    add_unknown("getcpu failed, so the worker's node is not known", bytes);
  } else if (memory_node >= 0) {
    if (bytes > 0) seen_.traffic[{worker_node, memory_node}] += bytes;
  } else if (simulated_) {
    add_unknown("only placed arrays have a node on a simulated machine", bytes);
  } else if (!refusal_.empty()) {
    add_unknown(refusal_, bytes);
  } else {
    add_unknown("the kernel gives no node for pages that were never written or are not resident", bytes);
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
  for (range_queue& each : pending_) settle(each);
}

void meter::settle(range_queue& pending) {
  constexpr std::size_t batch = std::tuple_size_v<decltype(pending.ranges)>;
  const std::span<const touched_range> ranges(pending.ranges.data(), std::exchange(pending.size, 0));
  if (ranges.empty()) return;
  const std::size_t each = pending.calm >= enough_calm ? 1 : probes;
  std::array<const void*, batch * probes> addresses;
  std::array<int, batch * probes> nodes;
  for (std::size_t i = 0; i < ranges.size() * each; ++i) {
    // Random places let no regular pattern of pages hide, and the two ends catch a border.
    const touched_range& range = ranges[i / each];
    random_ = (random_ * 1664525U) + 1013904223U;
    const std::size_t end = i % each == 2 ? 0 : range.bytes - 1;
    addresses[i] = range.start + (i % each < 2 ? (random_ * std::uint64_t{range.bytes}) >> 32U : end);
  }
  locate(std::span(addresses).first(ranges.size() * each), std::span(nodes).first(ranges.size() * each));
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const std::span<const int> found = std::span(nodes).subspan(i * each, each);
    const bool as_before = std::exchange(pending.last_node, found[0]) == found[0];
    const bool agree = each == 1 ? as_before : std::ranges::count(found, found[0]) == probes;
    pending.calm = agree && as_before ? pending.calm + 1 : 0;
    if (agree && (suspicion_ == 0 || ranges[i].bytes <= page_bytes())) {
      add(ranges[i].worker_node, found[0], ranges[i].bytes);
    } else {
      settle_page_by_page(ranges[i]);
    }
  }
}

void meter::settle_page_by_page(const touched_range& range) {
  constexpr std::size_t most_pages = (longest_range / 4096) + 1;
  std::array<const void*, most_pages> addresses;
  std::array<std::size_t, most_pages> sizes;
  std::array<int, most_pages> nodes;
  std::size_t count = 0;
  for (std::size_t offset = 0; offset < range.bytes; offset += sizes[count++]) {
    addresses[count] = range.start + offset;
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(addresses[count]) % page_bytes();
    sizes[count] = std::min(page_bytes() - into_page, range.bytes - offset);
  }
  locate({addresses.data(), count}, {nodes.data(), count});
  bool mixed = false;
  for (std::size_t page = 0, bytes = 0; page < count; ++page) {
    bytes += sizes[page];
    if (page + 1 < count && nodes[page + 1] == nodes[page]) continue;
    mixed |= page + 1 < count;
    add(range.worker_node, nodes[page], std::exchange(bytes, 0));
  }
  suspicion_ = mixed ? 16 : std::max(suspicion_ - 1, 0);
}

}  // namespace numastream::detail
