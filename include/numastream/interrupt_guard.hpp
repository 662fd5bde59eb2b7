#pragma once

#include <stop_token>

namespace numastream {

/// While it lives, SIGINT and SIGTERM request a stop on its token, as does SIGHUP unless the program ignores or handles
/// it. A second SIGINT ends the process.
/// Guards that overlap share one token. The last to go puts the previous handlers back.
class interrupt_guard {
 public:
  interrupt_guard();
  interrupt_guard(const interrupt_guard&) = delete;
  interrupt_guard& operator=(const interrupt_guard&) = delete;
  ~interrupt_guard();

  /// For `stream::stop_on`.
  [[nodiscard]] std::stop_token token() const noexcept { return token_; }
  /// The signal that stopped the token, or 0. By custom the process then exits with 128 plus that.
  [[nodiscard]] int signal() const noexcept;

 private:
  std::stop_token token_;
};

}  // namespace numastream
