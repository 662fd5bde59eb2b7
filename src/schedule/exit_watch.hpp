#pragma once

#include <atomic>
#include <cstddef>

#include "numastream/detail/base/function_ref.hpp"

namespace numastream::detail {

/// Lets a callback call `exit`. That destroys the program's static objects, which other callbacks may be using, so the
/// rest of the pass is stopped first. A thread has one of these for as long as it takes part in a pass.
class exit_watch {
 public:
  /// `working` counts the pass's threads, and already includes this one. `abandon` tells them to leave.
  exit_watch(std::atomic<std::size_t>& working, function_ref<void()> abandon) noexcept;
  exit_watch(const exit_watch&) = delete;
  exit_watch& operator=(const exit_watch&) = delete;
  ~exit_watch();

 private:
  struct tripwire;

  void stop_the_others() const noexcept;

  std::atomic<std::size_t>& working_;
  function_ref<void()> abandon_;
  const exit_watch* outer_;
};

}  // namespace numastream::detail
