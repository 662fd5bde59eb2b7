#include "numastream/detail/machine/placed_memory.hpp"

#include <numa.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <limits>
#include <map>
#include <new>
#include <system_error>

#include "machine/cpu_mask.hpp"
#include "machine/kernel_policy.hpp"
#include "machine/pages.hpp"
#include "numastream/detail/machine/large_vector.hpp"
#include "numastream/detail/machine/room.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

// A process may have about 65,000 mappings, and each node's part of an array takes one, so small arrays use the heap.
constexpr std::size_t smallest_spread_bytes = std::size_t{64} << 10U;

std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

std::span<std::byte> whole_pages_in(void* data, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  const std::size_t skipped = std::min(bytes, round_up(address, page_bytes()) - address);
  return {static_cast<std::byte*>(data) + skipped, (bytes - skipped) / page_bytes() * page_bytes()};
}

// Whole pages, which are aligned to a huge page if they could fill one.
std::byte* map_aligned(std::size_t bytes, std::size_t alignment) {
  bytes = round_up(bytes, page_bytes());
  alignment = std::max(alignment, bytes >= huge_page_bytes ? huge_page_bytes : page_bytes());
  const std::size_t spare = alignment - page_bytes();
  const auto try_to_map = [&] {
    return mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  };
  void* mapping = try_to_map();
  if (mapping == MAP_FAILED) {
    // The caller's own check did not know of the spare bytes. This one empties the pools, or names the limit.
    check_room(bytes + spare, "keeping a stream's elements");
    mapping = try_to_map();
  }
  if (mapping == MAP_FAILED) {
    throw error("cannot allocate " + std::to_string(bytes) + " bytes: " + std::generic_category().message(errno));
  }
  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t before = round_up(address, alignment) - address;
  std::byte* const start = static_cast<std::byte*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  if (before < spare) munmap(start + bytes, spare - before);
  return start;
}

// With several nodes, what the heap reuses may lie on another, while new pages land on the writer's.
bool comes_from_heap(std::size_t table_bytes) noexcept {
  return table_bytes < (numa_max_node() > 0 ? std::size_t{128} << 10U : huge_page_bytes);
}

int caller_node(const worker_layout& layout) {
  const topology& machine = layout.machine();
  const int node = machine.simulated() ? no_node : current_node();
  const bool usable = std::ranges::find(machine.nodes(), node, &node_info::id) != machine.nodes().end();
  return usable ? node : layout.teams().front().node;
}

page_plan plan_stripes(std::span<const stripe> stripes, std::size_t size, const topology& machine) {
  page_plan plan;
  for (const stripe& each : stripes) {
    const std::size_t end = round_up(each.end * size, page_bytes());
    if (!plan.ends.empty() && end == plan.ends.back()) continue;
    plan.nodes.push_back(machine.nearest_memory(each.node));
    plan.ends.push_back(end);
  }
  return plan;
}

// Together, the stripes of all arrays stay within a quarter of a process's mappings.
std::size_t stripes_allowed() { return most_stripes - std::min(most_stripes, planned_parts() / 4); }

page_plan plan_pages(std::size_t count, std::size_t size, placement where, const worker_layout& layout) {
  const topology& machine = layout.machine();
  const std::size_t bytes = round_up(count * size, page_bytes());
  if (where == placement::striped && count / layout.workers().size() > ordered_block_for(count)) {
    return plan_stripes(deal_stripes(count, ordered_block_for(count), layout, stripes_allowed()), size, machine);
  }
  if (where == placement::caller) return {{machine.nearest_memory(caller_node(layout))}, {bytes}};
  if (where.which() == placement::kind::on_node) return {{machine.nearest_memory(where.node())}, {bytes}};
  if (const std::vector<int>& nodes = machine.memory_policy().nodes; where == placement::inherited && !nodes.empty()) {
    return {nodes, {}};
  }

  page_plan plan;
  for (const worker_layout::team& team : layout.teams()) plan.nodes.push_back(machine.nearest_memory(team.node));
  if (where == placement::interleaved) {
    std::ranges::sort(plan.nodes);
    plan.nodes.erase(std::ranges::unique(plan.nodes).begin(), plan.nodes.end());
    return plan;
  }
  // Parts end on multiples of a large power of two, so that they split no block, and in large arrays no huge page.
  const std::size_t unit = std::clamp(std::bit_floor(bytes / 256), page_bytes(), huge_page_bytes);
  for (std::size_t team = 1; team < plan.nodes.size(); ++team) {
    plan.ends.push_back(std::min(bytes, (layout.part_start(team, bytes) + unit / 2) / unit * unit));
  }
  plan.ends.push_back(bytes);
  return plan;
}

// The CPUs whose first touch puts a page on this node.
std::vector<int> cpus_nearest_to(int node, const topology& machine) {
  std::vector<int> cpus = machine.node(node).cpus;
  if (!cpus.empty()) return cpus;
  for (const cpu_info& cpu : machine.cpus()) {
    if (machine.nearest_memory(cpu.node) == node) cpus.push_back(cpu.id);
  }
  return cpus;
}

// Where no memory policy can be set, as under Docker, a page still lands on the node of its first writer.
void touch_from(int node, const topology& machine, std::span<const std::span<std::byte>> parts) {
  const std::vector<int> cpus = cpus_nearest_to(node, machine);
  if (cpus.empty()) return;
  thread_pin pin;
  pin.confine_to(mask_of(cpus));
  for (const std::span<std::byte> part : parts) {
    for (std::size_t offset = 0; offset < part.size(); offset += page_bytes()) {
      static_cast<volatile std::byte&>(part[offset]) = std::byte{};
    }
  }
}

// A range's policy overrides the process's, and a full node spills to any other unless the range is bound.
// So under `--membind` every range is bound to the same nodes. Elsewhere binding would end in an OOM kill.
bool is_under_membind(const topology& machine) { return machine.memory_policy().mode == memory_policy::kind::bind; }

// Tells the kernel to put the pages on `node`. False if it cannot, and the caller must place them by first touch.
bool set_policy_for(int node, std::span<std::byte> pages, const topology& machine) {
  if (!is_under_membind(machine)) return set_range_policy(pages, {memory_policy::kind::preferred, {node}});
  if (!set_range_policy(pages, machine.memory_policy())) return false;
  if (machine.memory_policy().nodes.size() == 1) return true;
  // Some kernels ignore a home node for huge pages, so one is set only for a node without CPUs, where first touch
  // cannot work.
  if (!machine.node(node).cpus.empty() || !set_home_node(pages, node)) return false;
  madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
  return true;
}

void put_parts(const page_plan& plan, std::span<std::byte> pages, const topology& machine) {
  std::map<int, std::vector<std::span<std::byte>>> to_touch;
  for (std::size_t i = 0, start = 0; i < plan.nodes.size(); start = plan.ends[i++]) {
    const std::span<std::byte> part = pages.subspan(start, plan.ends[i] - start);
    if (!set_policy_for(plan.nodes[i], part, machine)) to_touch[plan.nodes[i]].push_back(part);
  }
  // A huge page would go whole to the first of the nodes that share it.
  const auto splits_huge_page = [](std::size_t end) { return end % huge_page_bytes != 0; };
  if (!to_touch.empty() && pages.size() / plan.nodes.size() < 8 * huge_page_bytes &&
      std::any_of(plan.ends.begin(), plan.ends.end() - 1, splits_huge_page)) {
    madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
  }
  for (const auto& [node, parts] : to_touch) touch_from(node, machine, parts);
}

void interleave(const std::vector<int>& nodes, std::span<std::byte> pages, const topology& machine) {
  if (nodes.size() == 1) return put_parts({nodes, {pages.size()}}, pages, machine);
  if (is_under_membind(machine)) {
    set_range_policy(pages, machine.memory_policy());
  } else if (set_range_policy(pages, {memory_policy::kind::interleave, nodes})) {
    return;
  }
  const std::size_t unit = pages.size() >= 64 * huge_page_bytes ? huge_page_bytes : page_bytes();
  if (unit < huge_page_bytes) madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::vector<std::span<std::byte>> parts;
    for (std::size_t start = i * unit; start < pages.size(); start += nodes.size() * unit) {
      parts.push_back(pages.subspan(start, std::min(unit, pages.size() - start)));
    }
    touch_from(nodes[i], machine, parts);
  }
}

void apply(const page_plan& plan, placement where, std::span<std::byte> pages, const topology& machine) {
  if (machine.simulated()) return;
  if (where == placement::inherited) {
    // Workers that started before the program set its policy do not have it.
    set_range_policy(pages, machine.memory_policy());
  } else if (plan.ends.empty()) {
    interleave(plan.nodes, pages, machine);
  } else {
    put_parts(plan, pages, machine);
  }
}

std::size_t checked_bytes(std::size_t count, std::size_t size) {
  if (count > std::numeric_limits<std::size_t>::max() / 2 / size) {
    throw error(std::to_string(count) + " elements of " + std::to_string(size) + " bytes do not fit in memory");
  }
  return count * size;
}

}  // namespace

placed_memory::placed_memory(std::size_t count, std::size_t size, std::size_t alignment, placement where,
                             const worker_layout& layout, bool avoids_heap)
    : placed_memory() {
  const topology& machine = layout.machine();
  const bool named_node = where.which() == placement::kind::on_node;
  if (named_node) static_cast<void>(machine.node(where.node()));
  const std::size_t bytes = checked_bytes(count, size);
  if (bytes == 0) return;

  const bool planned =
      machine.simulated() || (machine.nodes().size() > 1 && (named_node || bytes >= smallest_spread_bytes));
  if (!planned && bytes < huge_page_bytes && !avoids_heap) {
    *this = placed_memory(count, size, alignment);
    return;
  }
  map(bytes, alignment);
  advise_huge_pages(held_.data, held_.mapped_bytes);
  if (!planned) return;
  page_plan plan = plan_pages(count, size, where, layout);
  apply(plan, where, {static_cast<std::byte*>(held_.data), held_.mapped_bytes}, machine);
  held_.planned = true;
  remember_plan(held_.data, held_.mapped_bytes, std::move(plan));
}

placed_memory::placed_memory(std::size_t count, std::size_t size, std::size_t alignment,
                             std::span<const stripe> stripes, const worker_layout& layout)
    : placed_memory() {
  if (stripes.empty() || stripes.size() > stripes_allowed()) {
    *this = placed_memory(count, size, alignment, placement::striped, layout);
    return;
  }
  map(checked_bytes(count, size), alignment);
  advise_huge_pages(held_.data, held_.mapped_bytes);
  apply(plan_stripes(stripes, size, layout.machine()), placement::striped,
        {static_cast<std::byte*>(held_.data), held_.mapped_bytes}, layout.machine());
  remember_stripes(stripes, size, layout);
}

placed_memory placed_memory::by_first_touch(std::size_t bytes, std::size_t alignment, bool on_huge_pages,
                                            const topology& machine) {
  placed_memory made;
  made.map(bytes, alignment);
  madvise(made.data(), made.held_.mapped_bytes, on_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  if (machine.simulated()) return made;
  // A range with a policy of its own is exempt from automatic balancing.
  set_range_policy(
      {static_cast<std::byte*>(made.data()), made.held_.mapped_bytes},
      is_under_membind(machine) ? machine.memory_policy() : memory_policy{.mode = memory_policy::kind::local});
  return made;
}

void placed_memory::remember_stripes(std::span<const stripe> stripes, std::size_t size, const worker_layout& layout) {
  page_plan plan = plan_stripes(stripes, size, layout.machine());
  const std::size_t bytes = plan.ends.back();
  held_.planned = true;
  remember_plan(held_.data, bytes, std::move(plan));
}

void placed_memory::map(std::size_t bytes, std::size_t alignment) {
  held_.data = map_aligned(bytes, alignment);
  held_.mapped_bytes = round_up(bytes, page_bytes());
}

placed_memory::placed_memory(std::size_t count, std::size_t size, std::size_t alignment) {
  if (count > 0) held_ = {.data = ::operator new(count * size, std::align_val_t{alignment}), .alignment = alignment};
}

placed_memory::~placed_memory() {
  if (held_.planned) forget_plan(held_.data);
  if (held_.mapped_bytes > 0) {
    munmap(held_.data, held_.mapped_bytes);
  } else if (held_.data != nullptr) {
    ::operator delete(held_.data, std::align_val_t{held_.alignment});
  }
}

void placed_memory::shrink_to(std::size_t bytes) noexcept {
  const std::size_t kept = round_up(std::max<std::size_t>(bytes, 1), page_bytes());
  if (kept >= held_.mapped_bytes) return;
  munmap(static_cast<std::byte*>(held_.data) + kept, std::exchange(held_.mapped_bytes, kept) - kept);
}

void* allocate_large(std::size_t bytes, std::size_t alignment) {
  if (comes_from_heap(bytes)) return ::operator new(bytes, std::align_val_t{alignment});
  require_room(bytes, "a table of keys");
  std::byte* const start = map_aligned(bytes, alignment);
  advise_huge_pages(start, bytes);
  return start;
}

void free_large(void* memory, std::size_t bytes, std::size_t alignment) noexcept {
  if (comes_from_heap(bytes)) return ::operator delete(memory, std::align_val_t{alignment});
  munmap(memory, round_up(bytes, page_bytes()));
}

void advise_huge_pages(void* data, std::size_t bytes) noexcept {
  if (bytes < huge_page_bytes) return;
  const std::span<std::byte> pages = whole_pages_in(data, bytes);
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void populate_pages(void* data, std::size_t bytes) noexcept {
  const std::span<std::byte> pages = whole_pages_in(data, bytes);
  madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE);
}

}  // namespace numastream::detail
