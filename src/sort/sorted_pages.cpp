#include "numastream/detail/sort/sorted_pages.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "numastream/detail/exchange/exchange.hpp"
#include "sort/item_writers.hpp"
#include "sort/range_sort.hpp"

namespace numastream::detail {
namespace {

/// One worker's partitioner, for items that all go to the same place.
struct fixed_partition {
  void operator()(item_span items, std::uint16_t* partitions) const {
    std::fill_n(partitions, items.size, static_cast<std::uint16_t>(partition));
  }

  std::size_t partition = 0;
};

/// Adds copies of the items at `positions` of a list. More than one rank may want them, so they cannot be moved.
void add_copies(const page_list& from, interval positions, item_writer& out) {
  const codec& type = *from.kinds().front();
  page_reader reader;
  page_reader copier;
  bytes frame;
  for (std::size_t index = from.page_at(positions.lo); from.start_of(index) < positions.hi; ++index) {
    const std::size_t start = from.start_of(index);
    const interval some = positions.within({start, from.start_of(index + 1)});
    frame.clear();
    append_frame(frame, from.read(index, reader).between(some.lo - start, some.hi - start, type), type);
    chunk written = frame;
    out.add(copier.decode(written, from.kinds()));
  }
}

/// Sends each rank what it asks for of the `held` positions. A request is cut into several partitions, so that several
/// workers can serve it and read it.
void lend(const page_list& own, interval held, std::span<const interval> requests, const sort_rules& rules,
          exchange& out) {
  const std::size_t per_rank = out.partitions() / requests.size();
  per_seat<fixed_partition> targets(own.owner());
  item_writers writers(out, rules);
  own.owner().for_each_task(out.partitions(), [&](std::size_t partition, std::size_t seat) {
    const interval asked = requests[partition / per_rank];
    const auto start_of = [&](std::size_t piece) { return asked.lo + (asked.size() * piece / per_rank); };
    const interval lent = interval{start_of(partition % per_rank), start_of((partition % per_rank) + 1)}.within(held);
    if (lent.empty()) return;
    item_writer& writer = writers.of(seat, targets[seat]);
    writer.builder().restart_at(lent.lo);
    targets[seat].partition = partition;
    add_copies(own, {lent.lo - held.lo, lent.hi - held.lo}, writer);
  });
  writers.finish();
  out.deliver();
}

}  // namespace

sorted_pages::sorted_pages(std::unique_ptr<sort_input> in, const sort_rules& rules, rank_link* ranks,
                           page_store::role purpose)
    : what_{in->kinds(), "sorted", purpose}, own_(what_, in->share(), in->owner()), windows_(in->owner()) {
  sort_by_ranges(std::move(in), rules, ranks, own_);
  const tally items = ranks != nullptr ? ranks->count(own_.size()) : tally{.before = 0, .total = own_.size()};
  own_positions_ = {items.before, items.before + own_.size()};
  size_ = items.total;
}

void sorted_pages::borrow(interval wanted, const sort_rules& rules, rank_link& ranks) {
  for (std::size_t seat = 0; seat < windows_.size(); ++seat) windows_[seat].positions = {};
  borrowed_.reset();
  wanted_ = wanted;
  const bool lacks = wanted.within(own_positions_).size() < wanted.size();
  const std::vector<std::size_t> sizes = ranks.all_gather(lacks ? wanted.size() : 0);
  const std::size_t longest = std::ranges::max(sizes);
  if (longest == 0) return;
  const std::vector<std::size_t> starts = ranks.all_gather(wanted.lo);
  std::vector<interval> requests(ranks.size());
  for (std::size_t rank = 0; rank < requests.size(); ++rank) {
    if (rank != ranks.rank()) requests[rank] = {starts[rank], starts[rank] + sizes[rank]};
  }

  const std::size_t most = std::clamp<std::size_t>(exchange::partition_limit / ranks.size(), 1, 1024);
  const std::size_t per_rank = std::clamp<std::size_t>(longest / 65536, 1, most);
  exchange loans({what_.kinds, what_.stage}, per_rank * ranks.size(), own_.share(), own_.owner());
  lend(own_, own_positions_, requests, rules, loans);

  item_writers writers(borrowed_.emplace(what_, own_.share(), own_.owner()), rules);
  loans.for_each_partition([&](std::size_t partition, std::size_t seat) {
    item_writer& writer = writers.of(seat);
    writer.builder().restart_at(partition);
    loans.read(partition, windows_[seat].reader, [&](item_span items) { writer.add(items); });
  });
  writers.finish();
  borrowed_->seal();
}

sorted_pages::location sorted_pages::locate(std::size_t position) const noexcept {
  const auto in_list = [&](const page_list& list, interval held, std::size_t first_index) -> location {
    const std::size_t page = list.page_at(position - held.lo + first_index);
    const interval indices = interval{list.start_of(page), list.start_of(page + 1)};
    const interval usable = indices.within({first_index, first_index + held.size()});
    return {
        &list, page, {usable.lo - first_index + held.lo, usable.hi - first_index + held.lo}, usable.lo - indices.lo};
  };
  const auto holds = [&](interval positions) { return position - positions.lo < positions.size(); };
  if (holds(own_positions_)) return in_list(own_, own_positions_, 0);
  if (!borrowed_) return {};
  const interval before = wanted_.within({0, own_positions_.lo});
  const interval after = wanted_.within({own_positions_.hi, size_});
  if (holds(before)) return in_list(*borrowed_, before, 0);
  return holds(after) ? in_list(*borrowed_, after, before.size()) : location();
}

const void* sorted_pages::address_of(std::size_t position) const noexcept {
  const location found = locate(position);
  const void* const first = found.list != nullptr ? found.list->address_of(found.page) : nullptr;
  if (first == nullptr) return nullptr;
  return static_cast<const std::byte*>(first) + ((found.offset + position - found.positions.lo) * type().size);
}

void sorted_pages::account(const block& at, std::size_t lo, std::size_t hi) const {
  while (lo < hi) {
    const std::size_t end = std::min(hi, locate(lo).positions.hi);
    if (const void* const address = address_of(lo)) {
      at.traffic().note(access::read, address, (end - lo) * type().size);
    } else {
      at.traffic().note_unknown(access::read, "a sort's result was read back from disk", (end - lo) * type().size);
    }
    lo = end;
  }
}

void sorted_pages::move_window(window& own, std::size_t position) const {
  const location found = locate(position);
  own.positions = {};
  const item_span whole = found.list->read(found.page, own.reader);
  own.items = whole.between(found.offset, found.offset + found.positions.size(), type());
  own.positions = found.positions;
}

}  // namespace numastream::detail
