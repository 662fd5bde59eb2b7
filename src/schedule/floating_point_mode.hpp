#pragma once

#include <cfenv>

namespace numastream::detail {

/// A thread's rounding direction, traps and treatment of subnormal numbers.
inline femode_t current_floating_point_mode() noexcept {
  femode_t mode;
  fegetmode(&mode);
  return mode;
}

/// Gives the calling thread another floating-point mode until the end of the scope.
class scoped_floating_point_mode {
 public:
  explicit scoped_floating_point_mode(const femode_t* mode) noexcept { fesetmode(mode); }
  scoped_floating_point_mode(const scoped_floating_point_mode&) = delete;
  scoped_floating_point_mode& operator=(const scoped_floating_point_mode&) = delete;
  ~scoped_floating_point_mode() { fesetmode(&before_); }

 private:
  femode_t before_ = current_floating_point_mode();
};

}  // namespace numastream::detail
