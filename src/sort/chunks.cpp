#include "sort/chunks.hpp"

#include <cmath>
#include <cstring>

namespace numastream::detail {
namespace {

// Several chunks a worker keep the load even. But each has a counter for every bucket, so they must not be short.
std::size_t chunks_for(std::size_t size, const run& owner) {
  const std::size_t seats = owner.seats();
  const std::size_t even = seats == 1 ? 1 : std::clamp(size / 65536, std::max<std::size_t>(seats, 16), 8 * seats);
  return std::max(std::min(even, size / slice_size), owner.stop().least_tasks(size));
}

}  // namespace

void for_each_slice(std::size_t size, const run& owner, function_ref<void(std::size_t, std::size_t)> task) {
  owner.for_each_task(slices_in(size),
                      [&](std::size_t index) { task(index * slice_size, std::min((index + 1) * slice_size, size)); });
}

std::size_t largest_group_for_one_worker(std::size_t size, const run& owner) {
  const std::size_t share = size / std::max({std::size_t{16}, 2 * owner.seats(), owner.stop().least_tasks(size)});
  // Sharing a group takes at least a slice's time, however many workers there are. At this size, one worker is done
  // with a group as soon as all would be with every such group.
  return std::max(share, static_cast<std::size_t>(std::sqrt(static_cast<double>(size) * slice_size)));
}

chunks::chunks(const sort_source& in, std::size_t record_size, const run& owner)
    : in_(in), record_size_(record_size), owner_(owner) {
  starts_.reserve(in.spans.size() + 1);
  starts_.push_back(0);
  for (const item_span& each : in.spans) starts_.push_back(starts_.back() + each.size);

  const std::size_t longest = (in.size / chunks_for(in.size, owner)) + 1;
  std::vector<stripe> stripes = find_stripes();
  if (stripes.empty()) stripes.push_back({in.size, no_node});
  cuts_.push_back(0);
  for (const stripe& each : stripes) {
    const std::size_t start = cuts_.back();
    const std::size_t count = std::max<std::size_t>((each.end - start + longest - 1) / longest, 1);
    for (std::size_t i = 1; i < count; ++i) cuts_.push_back(start + ((each.end - start) / count * i));
    cuts_.push_back(each.end);
  }
}

std::vector<stripe> chunks::find_stripes() const {
  if (owner_.seats() == 1 || owner_.layout().teams().size() == 1) return {};
  if (in_.spans.size() == 1) {
    return owner_.find_stripes(in_.size,
                               [&](std::size_t position) { return home{.address = address_in(0, position)}; });
  }
  return owner_.find_stripes(
      in_.spans.size(), [&](std::size_t index) { return starts_[index + 1]; },
      [&](std::size_t index) { return home{.address = in_.spans[index].data}; },
      std::max(slice_size, in_.size / (2 * most_stripes)));
}

void chunks::note_read(std::size_t lo, std::size_t hi) const {
  const traffic_log traffic = owner_.traffic();
  if (!traffic) return;
  visit(lo, hi, endless, [&](const std::byte* records, std::size_t /*position*/, std::size_t count) {
    traffic.note(access::read, records, count * record_size_);
  });
}

std::size_t chunks::span_at(std::size_t position) const noexcept {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
}

std::byte* chunks::address_of(std::size_t position) const noexcept { return address_in(span_at(position), position); }

void chunks::for_each(function_ref<void(std::size_t)> task) const {
  if (in_.size == 0 || (count() == 1 && !owner_.traffic()))
    return task(0);  // The meter asks about memory when a pass ends.
  owner_.for_each_task_near(
      count(),
      [&](std::size_t chunk) { return home{.address = address_of((start_of(chunk) + start_of(chunk + 1)) / 2)}; },
      [&](std::size_t chunk, std::size_t /*seat*/) { task(chunk); });
}

void join_records(const sort_source& in, void* out, std::size_t record_size, const run& owner) {
  const chunks input(in, record_size, owner);
  input.for_each([&](std::size_t chunk) {
    input.visit(input.start_of(chunk), input.start_of(chunk + 1), endless,
                [&](const std::byte* records, std::size_t position, std::size_t count) {
                  std::memcpy(static_cast<std::byte*>(out) + (position * record_size), records, count * record_size);
                });
    input.note_read(input.start_of(chunk), input.start_of(chunk + 1));
    owner.traffic().note(access::write, static_cast<std::byte*>(out) + (input.start_of(chunk) * record_size),
                         (input.start_of(chunk + 1) - input.start_of(chunk)) * record_size);
  });
}

placed_array<void*> addresses_of(const sort_source& in, std::size_t element_size, const run& owner) {
  placed_array<void*> addresses(owner.allocate<void*>(in.size), in.size);
  const chunks input(in, element_size, owner);
  input.for_each([&](std::size_t chunk) {
    input.visit(input.start_of(chunk), input.start_of(chunk + 1), endless,
                [&](std::byte* elements, std::size_t position, std::size_t count) {
                  for (std::size_t i = 0; i < count; ++i) addresses[position + i] = elements + (i * element_size);
                });
  });
  return addresses;
}

}  // namespace numastream::detail
