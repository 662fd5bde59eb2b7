#include "stress/resources.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "numastream/detail/machine/slab.hpp"
#include "numastream/executor.hpp"
#include "stress/faults.hpp"
#include "support/sanitizers.hpp"

namespace stress {

resources resources::now() {
  // The pools of scratch memory are made at first use, and what they keep is no leak.
  namespace ns = numastream;
  static_cast<void>(ns::detail::slab(std::size_t{1} << 20U, ns::placement::caller, ns::executor::standard().layout()));
  ns::detail::trim_idle_slabs(0);

  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  std::ptrdiff_t mapped_pages = 0;
  std::ptrdiff_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return {.heap_bytes = stress::heap_bytes(),
          .resident_bytes = resident_pages * sysconf(_SC_PAGESIZE),
          .threads = entries("/proc/self/task"),
          .descriptors = entries("/proc/self/fd")};
}

std::string to_string(const resources& held) {
  return std::to_string(held.heap_bytes) + " bytes of heap, " + std::to_string(held.resident_bytes >> 20) +
         " MiB resident, " + std::to_string(held.threads) + " threads, " + std::to_string(held.descriptors) +
         " descriptors";
}

bool is_flat(const resources& start, const resources& later) {
  // oneTBB may start up to 15 workers at any time, and the kernel lists a joined thread for a moment longer.
  constexpr std::ptrdiff_t spare_threads = 15 + 16;
  // Each of malloc's arenas keeps some of what was freed in it. A sanitizer keeps far more.
  constexpr std::ptrdiff_t spare_resident = std::ptrdiff_t{128} << 20;
  return later.heap_bytes <= start.heap_bytes + 1024 && later.descriptors == start.descriptors &&
         later.threads <= start.threads + spare_threads &&
         (support::sanitized || later.resident_bytes <= start.resident_bytes + spare_resident);
}

}  // namespace stress
