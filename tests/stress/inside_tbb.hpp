#pragma once

#include <atomic>

namespace stress {

/// A `tbb::parallel_for` over `[0, count)`, compiled without ThreadSanitizer.
void unseen_parallel_for(int count, void (*body)(const void* context, int index), const void* context);

/// Calls `body(index)` from inside a `tbb::parallel_for`. It must not throw.
template <class Body>
void inside_tbb(int count, const Body& body) {
  // Shows ThreadSanitizer the order that oneTBB keeps.
  static std::atomic<unsigned> hand_over;
  ++hand_over;
  unseen_parallel_for(
      count,
      [](const void* context, int index) {
        ++hand_over;
        (*static_cast<const Body*>(context))(index);
        ++hand_over;
      },
      &body);
  ++hand_over;
}

}  // namespace stress
