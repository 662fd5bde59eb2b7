#include "numastream/detail/memory/page_store.hpp"

#include <malloc.h>

#include <algorithm>
#include <iterator>

#include "numastream/detail/memory/room_watch.hpp"

namespace numastream::detail {
namespace {

constexpr std::string_view on_disk = "pages were spilled to disk, or read back";

// What lies before it may never have been written, and then has no node.
const void* first_item_of(const page& live) noexcept {
  std::size_t partition = 0;
  while (live.bounds_of(partition).first == live.bounds_of(partition).second) ++partition;
  return live.items.between(live.bounds_of(partition).first, live.size).data;
}

}  // namespace

page_store::page_store(const description& what, std::size_t partitions, memory_share& share, const run& owner)
    : what_(what), partitions_(partitions), share_(share), owner_(owner.internal()), seats_(owner) {}

bool page_store::can_spill() const {
  const auto unwritable = std::ranges::find_if_not(kinds(), &codec::is_writable);
  if (unwritable == kinds().end()) return true;
  // What other stages hold is no reason to fail.
  if (share_.used() > share_.budget()) throw_cannot_spill((*unwritable)->name, what_.stage, share_.budget());
  return false;
}

void page_store::add(page_ptr full, std::size_t seat) {
  if (observer_) observer_(*full);
  if (const traffic_log traffic = owner_.traffic(); traffic && full->memory) {
    full->node = traffic.node_of_own(first_item_of(*full));
    traffic.note_on_node(access::write, full->node, full->length);
  }
  seat_pages& own = seats_[seat];
  const std::size_t length = full->length;
  full->order.sequence = own.sequence++;
  own.pages.push_back(std::move(full));
  if (what_.purpose == role::result) return;
  own.resident_bytes += length;
  if (own.resident_bytes < merged_bytes_ || !share_.should_spill()) return;
  // Such a type may own far more than it shows.
  if (!can_spill()) return note_kept(length);
  for (const std::span<page_ptr> each : runs_to_merge(std::span(own.pages).subspan(own.on_disk), false)) {
    spill(each, seat);
  }
  std::erase(own.pages, nullptr);
  own.on_disk = own.pages.size();
  own.resident_bytes = 0;
}

std::vector<std::span<page_ptr>> page_store::runs_to_merge(std::span<page_ptr> pages, bool all_adjacent) const {
  std::vector<std::span<page_ptr>> groups;
  for (std::size_t first = 0, last = 0; first < pages.size(); first = last) {
    const auto joins = [&](const page& next) {
      return !next.file && !pages[first]->file && (all_adjacent || next.order.origin == pages[first]->order.origin);
    };
    std::size_t length = pages[last++]->length;
    while (last < pages.size() && joins(*pages[last]) && (length += pages[last]->length) <= merged_bytes_) ++last;
    groups.push_back(pages.subspan(first, last - first));
  }
  return groups;
}

// The first of the pages becomes the one on disk, and the others null.
void page_store::spill(std::span<page_ptr> adjacent, std::size_t seat) {
  if (adjacent.front()->file) return;
  owner_.stop()();
  share_.note_spill();
  std::unique_lock lock(mutex_);
  std::shared_ptr<spill_file>& file = files_[seat % files_.size()];
  if (!file) file = std::make_shared<spill_file>(owner_);
  lock.unlock();
  bytes buffer;
  page_ptr written = serialise_pages(adjacent, kinds(), 0, partitions_, buffer);
  written->offset = file->append(buffer);
  written->file = file;
  for (const page_ptr& each : adjacent) {
    if (each->is_live()) owner_.traffic().note_on_node(access::read, each->node, each->memory ? each->length : 0);
  }
  owner_.traffic().note_unknown(access::write, on_disk, buffer.size());
  written->charge = memory_charge(&share_, sizeof(page) + (written->starts.size() * sizeof(std::size_t)));
  for (page_ptr& each : adjacent) each.reset();
  adjacent.front() = std::move(written);
}

void page_store::leave_room() {
  // Where most is on disk anyway, keeping the rest gains little, and what reads it needs all the room that it can get.
  const std::size_t factor = share_.has_spilled() ? 4 : 2;
  if (what_.purpose == role::working_data && !share_.allows(factor * share_.used())) spill_all(gathered_, true);
}

void page_store::spill_all(std::vector<page_ptr>& pages, bool all_adjacent) {
  if (!can_spill()) return;
  const std::vector<std::span<page_ptr>> groups = runs_to_merge(pages, all_adjacent);
  owner_.for_each_task(groups.size(), [&](std::size_t index, std::size_t seat) { spill(groups[index], seat); });
  std::erase(pages, nullptr);
  // The heap would keep what the items owned, while the next phase maps as much again.
  if (!std::ranges::all_of(kinds(), &codec::is_raw)) ::malloc_trim(0);
}

void page_store::note_read(const page& from, std::size_t partition) const {
  const traffic_log traffic = owner_.traffic();
  const auto [lo, hi] = from.bounds_of(partition);
  if (!traffic || lo == hi) return;
  if (from.file) return traffic.note_unknown(access::read, on_disk, hi - lo);
  if (!from.is_live()) return traffic.note_on_node(access::read, traffic.node_of_own(from.memory.get() + lo), hi - lo);
  const std::size_t bytes = (hi - lo) * (from.length / from.size);
  from.memory ? traffic.note_on_node(access::read, from.node, bytes)
              : traffic.note(access::read, from.items.all().data, bytes);
}

void page_store::release_all() {
  if (gathered_.size() == 1) return gathered_.front().reset();
  owner_.for_each_task(gathered_.size(), [&](std::size_t index) { gathered_[index].reset(); });
}

void page_store::note_failure() noexcept {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

void page_store::gather(destination where) {
  if (failure_) std::rethrow_exception(failure_);
  std::vector<page_ptr> pages;
  for (std::size_t seat = 0; seat < seats_.size(); ++seat) {
    seat_pages& own = seats_[seat];
    std::ranges::move(own.pages, std::back_inserter(pages));
    own = {.pages = {}, .sequence = own.sequence};
  }
  std::ranges::sort(pages, {}, [](const page_ptr& each) { return each->order; });
  if (where != destination::this_rank && owner_.ranks() != nullptr) return send(std::move(pages), where);
  std::ranges::move(pages, std::back_inserter(gathered_));
}

std::size_t page_store::length() const noexcept {
  std::size_t total = 0;
  for (const page_ptr& each : gathered_) total += each->length;
  return total;
}

}  // namespace numastream::detail
