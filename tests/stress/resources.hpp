#pragma once

#include <cstddef>
#include <string>

namespace stress {

/// What the process holds while no pipeline runs.
struct resources {
  static resources now();

  std::ptrdiff_t heap_bytes = 0;
  std::ptrdiff_t resident_bytes = 0;
  std::ptrdiff_t threads = 0;
  std::ptrdiff_t descriptors = 0;
};

std::string to_string(const resources& held);

/// False if the growth from `start` to `later` is more than caches and lazily started workers explain.
bool is_flat(const resources& start, const resources& later);

}  // namespace stress
