#include "sort/merge_plan.hpp"

#include <algorithm>
#include <ranges>

namespace numastream::detail {

merge_plan::merge_plan(std::span<const paged_run> runs, std::size_t part_cost, const sort_rules& rules,
                       const run& owner)
    : runs_(runs), rules_(rules), owner_(owner), borders_{{.positions = std::vector<std::size_t>(runs.size())}} {
  choose_borders(part_cost);
  border& end = borders_.emplace_back();
  for (const paged_run& each : runs) end.positions.push_back(each.size());
}

bool merge_plan::precedes(const void* a, std::size_t run_of_a, const void* b, std::size_t run_of_b) const {
  return run_of_a < run_of_b ? !rules_.less(b, a) : rules_.less(a, b);
}

void merge_plan::choose_borders(std::size_t part_cost) {
  std::vector<element_buffer> heads;  // The first element of each run's next page.
  std::vector<std::size_t> next_page(runs_.size());
  std::vector<std::size_t> heap;
  const auto later = [&](std::size_t a, std::size_t b) { return precedes(heads[b].at(0), b, heads[a].at(0), a); };
  const auto next_position = [&](std::size_t index) { return runs_[index].start_of(next_page[index]); };
  const auto enter = [&](std::size_t index) {
    if (next_position(index) == runs_[index].size()) return;
    heads[index].reset(1, owner_);
    runs_[index].read(next_position(index), next_position(index) + 1, heads[index]);
    heap.push_back(index);
    std::ranges::push_heap(heap, later);
  };
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    heads.emplace_back(rules_.codec);
    enter(index);
  }
  for (std::size_t cost = 0; !heap.empty();) {
    std::ranges::pop_heap(heap, later);
    const std::size_t first = heap.back();
    heap.pop_back();
    const std::size_t added = runs_[first].pages()[next_page[first]].cost;
    if (cost > 0 && cost + added > part_cost) {
      owner_.stop()();
      border& next = borders_.emplace_back();
      next.run = first;
      for (std::size_t index = 0; index < runs_.size(); ++index) next.positions.push_back(next_position(index));
      cost = 0;
    }
    cost += added;
    ++next_page[first];
    enter(first);
  }
}

void merge_plan::locate(std::size_t part) {
  if (part == 0) return;
  border& cut = borders_[part];
  element_buffer first(rules_.codec);
  first.reset(1, owner_);
  runs_[cut.run].read(cut.positions[cut.run], cut.positions[cut.run] + 1, first);
  element_buffer page(rules_.codec);
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const std::size_t end = cut.positions[index];
    if (index == cut.run || end == 0) continue;
    const std::size_t start = runs_[index].start_of(runs_[index].page_at(end - 1));
    page.reset(end - start, owner_);
    runs_[index].read(start, end, page);
    const auto places = std::views::iota(std::size_t{0}, page.size());
    const auto found = std::ranges::partition_point(
        places, [&](std::size_t place) { return precedes(page.at(place), index, first.at(0), cut.run); });
    cut.positions[index] = start + static_cast<std::size_t>(found - places.begin());
  }
}

// A comparator that is no strict weak order can make borders cross, which would double some elements.
void merge_plan::settle() {
  for (std::size_t part = 1; part < parts(); ++part) {
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      std::size_t& position = borders_[part].positions[index];
      position = std::max(position, borders_[part - 1].positions[index]);
    }
  }
}

element_buffer merge_plan::load(std::size_t part) const {
  const std::vector<std::size_t>& from = borders_[part].positions;
  const std::vector<std::size_t>& to = borders_[part + 1].positions;
  std::size_t size = 0;
  for (std::size_t index = 0; index < runs_.size(); ++index) size += to[index] - from[index];
  element_buffer elements(rules_.codec);
  elements.reset(size, owner_);
  for (std::size_t index = 0; index < runs_.size(); ++index) runs_[index].read(from[index], to[index], elements);
  return elements;
}

}  // namespace numastream::detail
