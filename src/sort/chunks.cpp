#include "sort/chunks.hpp"

#include <cstring>

namespace numastream::detail {

void for_each_task_near(const run& owner, std::size_t count, function_ref<const void*(std::size_t)> address_of,
                        function_ref<void(std::size_t, std::size_t)> task) {
  owner.internal().execute(
      block_plan({.size = count}, block_order::any, 1),
      [&](std::size_t index) { return home{.address = address_of(index)}; },
      [&](const block& at) {
        for (std::size_t index = at.lo; index < at.hi && at.wanted(); ++index) task(index, at.seat);
        return true;
      });
}

void for_each_slice(std::size_t size, const run& owner, function_ref<void(std::size_t, std::size_t)> task) {
  constexpr std::size_t slice = 4096;
  owner.for_each_task((size + slice - 1) / slice,
                      [&](std::size_t index) { task(index * slice, std::min((index + 1) * slice, size)); });
}

chunks::chunks(const sort_source& in, std::size_t record_size, const run& owner)
    : in_(in),
      record_size_(record_size),
      owner_(owner),
      count_(std::max(std::min(owner.seats() == 1 ? 1 : 8 * owner.seats(), in.size / 4096),
                      owner.stop().least_tasks(in.size))) {
  starts_.reserve(in.stretches.size() + 1);
  starts_.push_back(0);
  for (const stretch& each : in.stretches) starts_.push_back(starts_.back() + each.size);
}

std::size_t chunks::start_of(std::size_t chunk) const noexcept {
  return chunk == count_ ? in_.size : in_.size / count_ * chunk;
}

std::size_t chunks::stretch_at(std::size_t position) const noexcept {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
}

std::byte* chunks::address_of(std::size_t position) const noexcept {
  return address_in(stretch_at(position), position);
}

void chunks::for_each(function_ref<void(std::size_t)> task) const {
  if (count_ == 1) return task(0);
  for_each_task_near(
      owner_, count_, [&](std::size_t chunk) { return address_of((start_of(chunk) + start_of(chunk + 1)) / 2); },
      [&](std::size_t chunk, std::size_t /*seat*/) { task(chunk); });
}

void join_records(const sort_source& in, void* out, std::size_t record_size, const run& owner) {
  const chunks input(in, record_size, owner);
  input.for_each([&](std::size_t chunk) {
    input.visit(input.start_of(chunk), input.start_of(chunk + 1), endless,
                [&](const std::byte* records, std::size_t position, std::size_t count) {
                  std::memcpy(static_cast<std::byte*>(out) + (position * record_size), records, count * record_size);
                });
  });
}

placed_array<void*> places_of(const sort_source& in, std::size_t element_size, const run& owner) {
  placed_array<void*> places(owner.allocate<void*>(in.size), in.size);
  const chunks input(in, element_size, owner);
  input.for_each([&](std::size_t chunk) {
    input.visit(input.start_of(chunk), input.start_of(chunk + 1), endless,
                [&](std::byte* elements, std::size_t position, std::size_t count) {
                  for (std::size_t i = 0; i < count; ++i) places[position + i] = elements + (i * element_size);
                });
  });
  return places;
}

}  // namespace numastream::detail
