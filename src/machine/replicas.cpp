#include "numastream/detail/machine/replicas.hpp"

#include <malloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <thread>

#include "machine/cpu_mask.hpp"
#include "machine/job_limits.hpp"
#include "machine/kernel_policy.hpp"

namespace numastream::detail {
namespace {

/// Gives malloc's free pages back to the kernel. Each lies on some node already, and is placed anew when reused.
void return_free_pages() {
  // malloc_trim spares the free end of a thread's heap, which may be 64 MiB, unless something lies beyond it.
  constexpr std::size_t piece = std::size_t{64} << 10U;
  std::array<std::unique_ptr<std::array<std::byte, piece>>, 1025> pieces;
  const std::size_t last = std::min(mallinfo2().fordblks / piece, pieces.size() - 1);
  for (std::size_t i = 0; i <= last; ++i) pieces[i] = std::make_unique_for_overwrite<std::array<std::byte, piece>>();
  for (std::size_t i = 0; i < last; ++i) pieces[i].reset();
  malloc_trim(0);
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
  by_cpu_.resize(static_cast<std::size_t>(machine.cpus().back().id) + 1);
  // Copies must not share huge pages. So they are made one at a time, and each thread stays until the last is done,
  // which keeps the next from inheriting its malloc arena.
  std::vector<std::jthread> threads;
  std::promise<void> all_done;  // Its destructor lets the threads end.
  const std::shared_future<void> dismissal = all_done.get_future();
  // If the job may not start a thread for each node, the caller pins itself to one node after another.
  const std::optional<resource_limit<std::size_t>> spare = spare_threads();
  const bool on_own_threads = !spare || spare->value >= cpus_by_memory.size();
  const bool sets_policy = on_own_threads && machine.memory_policy().mode != memory_policy::kind::bind;
  for (const auto& [node, cpus] : cpus_by_memory) {
    std::packaged_task<replica()> make_there([&make, sets_policy, memory = node, mask = mask_of(cpus)] {
      thread_pin pin;
      pin.confine_to(mask);
      // Without a policy, as under `--membind` or where the call is denied, first touch places the copy.
      if (sets_policy) set_thread_policy({memory_policy::kind::preferred, {memory}});
      return_free_pages();
      return make(placement::on_node(memory), false);
    });
    std::future<replica> made = make_there.get_future();
    if (on_own_threads) {
      threads.emplace_back([task = std::move(make_there), dismissal]() mutable {
        task();
        dismissal.wait();
      });
    } else {
      make_there();
    }
    copies_.push_back(made.get());
    for (const int cpu : cpus) by_cpu_[static_cast<std::size_t>(cpu)] = copies_.back().object.get();
  }
  std::ranges::replace(by_cpu_, nullptr, copies_.front().object.get());
}

const void* replicas::nearest() const noexcept {
  const auto cpu = static_cast<std::size_t>(sched_getcpu());
  return by_cpu_[cpu < by_cpu_.size() ? cpu : 0];
}

}  // namespace numastream::detail
