#include "numastream/machine/replicated.hpp"

#include <malloc.h>
#include <numaif.h>
#include <sched.h>

#include <bitset>
#include <future>
#include <map>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {
namespace {

/// For a thread of our own, so there is nothing to restore. Where this is denied, first touch does the same job.
void prefer_node(int node) {
  std::bitset<1024> mask;
  mask.set(static_cast<std::size_t>(node));
  set_mempolicy(MPOL_PREFERRED, reinterpret_cast<unsigned long*>(&mask), mask.size() + 1);
}

}  // namespace

replicas::replicas(const topology& machine, std::size_t size, std::size_t alignment, constructor construct,
                   destructor destroy) {
  const worker_layout layout(machine, std::nullopt, std::nullopt);
  const auto make = [&](placement where, bool only) {
    placed_memory memory(1, size, alignment, where, layout);
    void* const place = memory.data();
    construct(place, only);
    return replica{.memory = std::move(memory), .object = {place, destroy}};
  };
  if (machine.simulated() || machine.nodes().size() == 1) {
    only_ = copies_.emplace_back(make(placement::caller, true)).object.get();
    return;
  }

  std::map<int, std::vector<int>> cpus_by_memory;
  for (const cpu_info& cpu : machine.cpus()) cpus_by_memory[machine.nearest_memory(cpu.node)].push_back(cpu.id);
  // Freed memory that malloc still holds has its node already. This has it placed anew when it is next written.
  malloc_trim(0);
  std::vector<std::future<replica>> pending;
  pending.reserve(cpus_by_memory.size());
  for (const auto& group : cpus_by_memory) {
    pending.push_back(std::async(std::launch::async, [&] {
      thread_pin pin;
      pin.confine_to(mask_of(group.second));
      prefer_node(group.first);
      return make(placement::on_node(group.first), false);
    }));
  }
  for (std::future<replica>& each : pending) copies_.push_back(each.get());

  by_cpu_.assign(static_cast<std::size_t>(machine.cpus().back().id) + 1, copies_.front().object.get());
  for (std::size_t index = 0; const auto& [node, cpus] : cpus_by_memory) {
    for (const int cpu : cpus) by_cpu_[static_cast<std::size_t>(cpu)] = copies_[index].object.get();
    ++index;
  }
}

const void* replicas::nearest() const noexcept {
  const auto cpu = static_cast<std::size_t>(sched_getcpu());
  return by_cpu_[cpu < by_cpu_.size() ? cpu : 0];
}

}  // namespace numastream::detail
