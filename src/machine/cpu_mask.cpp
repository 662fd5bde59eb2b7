#include "machine/cpu_mask.hpp"

#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>

#include "base/whole_number.hpp"
#include "machine/process_mask.hpp"
#include "numastream/error.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {
namespace {

thread_local const cpu_mask* mask_before_pinning = nullptr;

std::optional<std::size_t> cpu_number(std::string_view text) {
  const std::optional<std::size_t> number = whole_number<std::size_t>(text);
  return number && *number < cpu_mask().size() ? number : std::nullopt;
}

}  // namespace

cpu_mask mask_of(std::span<const int> cpus) {
  cpu_mask mask;
  for (const int cpu : cpus) mask.set(static_cast<std::size_t>(cpu));
  return mask;
}

cpu_mask mask_of_thread(pid_t thread) noexcept {
  cpu_mask mask;
  if (sched_getaffinity(thread, sizeof mask, reinterpret_cast<cpu_set_t*>(&mask)) != 0) mask.set();
  return mask;
}

bool set_mask_of_thread(pid_t thread, const cpu_mask& mask) noexcept {
  return sched_setaffinity(thread, sizeof mask, reinterpret_cast<const cpu_set_t*>(&mask)) == 0;
}

// hwloc's own parser takes "3-1", "1-" and "0x" without complaint, and libnuma's prints.
cpu_mask parse_cpu_list(const std::string& text) {
  cpu_mask mask;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t comma = std::min(text.find(',', start), text.size());
    const std::string_view item = std::string_view(text).substr(start, comma - start);
    const std::size_t dash = item.find('-');
    const std::optional<std::size_t> first = cpu_number(item.substr(0, dash));
    const std::optional<std::size_t> last = dash == std::string_view::npos ? first : cpu_number(item.substr(dash + 1));
    if (!first || !last || *last < *first) {
      throw error("\"" + text + "\" is not a list of CPUs below " + std::to_string(mask.size()) + ", such as 0-3,8");
    }
    for (std::size_t cpu = *first; cpu <= *last; ++cpu) mask.set(cpu);
    start = comma + 1;
  }
  return mask;
}

cpu_mask application_cpu_mask() { return mask_before_pinning != nullptr ? *mask_before_pinning : mask_of_thread(0); }

int current_node() noexcept {
  unsigned node = 0;
  return getcpu(nullptr, &node) == 0 ? static_cast<int>(node) : no_node;
}

thread_pin::~thread_pin() {
  // The whole process may have been given other CPUs, as by `taskset -a`, while this thread was pinned.
  if (moved_) set_mask_of_thread(0, follow_process(original_));
  if (outermost_) mask_before_pinning = nullptr;
}

void thread_pin::confine_to(const cpu_mask& cpus) noexcept {
  const cpu_mask current = mask_of_thread(0);
  if ((current & ~cpus).none()) return;
  // CPUs that the thread has already are certainly allowed, which saves a system call.
  const cpu_mask allowed = (cpus & ~current).none() ? cpus : within_process(cpus);
  if (allowed == current || !set_mask_of_thread(0, allowed) || moved_) return;
  std::construct_at(&original_, current);
  moved_ = true;
  outermost_ = mask_before_pinning == nullptr;
  if (outermost_) mask_before_pinning = &original_;
}

}  // namespace numastream::detail
