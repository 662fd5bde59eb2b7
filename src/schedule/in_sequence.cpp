#include "numastream/detail/schedule/in_sequence.hpp"

#include <atomic>
#include <vector>

namespace numastream::detail {

void for_each_then_in_sequence(const run& owner, std::size_t workers, std::size_t count,
                               function_ref<void(std::size_t worker, std::size_t i)> task,
                               function_ref<void(std::size_t i)> then) {
  // `then(i)` waits for two events, its task and `then(i - 1)`, and whoever brings the second runs it.
  std::vector<std::atomic<bool>> one_event_came(count);
  std::atomic<std::size_t> next = 0;
  owner.for_each_task(workers, [&](std::size_t worker) {
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        owner.stop()();
        task(worker, i);
        for (; i < count && (i == 0 || one_event_came[i].exchange(true)); ++i) then(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace numastream::detail
