#pragma once

#include <cstddef>
#include <cstdint>

#include "numastream/detail/schedule/block.hpp"

// What sources, sorts and writers see of `stop_on` and `progress`. Both handles last as long as their run.
namespace numastream::detail {

class supervisor;

/// For code that waits, or works for long, outside the steps of a block.
class stop_check {
 public:
  explicit stop_check(supervisor* watcher = nullptr) noexcept : supervisor_(watcher) {}

  /// False if the run has no token.
  [[nodiscard]] bool possible() const noexcept { return supervisor_ != nullptr; }
  /// Throws `cancelled` if a stop was requested.
  void operator()() const;
  /// The fewest tasks that a job on `elements` must be cut into for a stop to be prompt. 1 without a token.
  [[nodiscard]] std::size_t least_tasks(std::size_t elements) const noexcept;
  [[nodiscard]] supervisor* watcher() const noexcept { return supervisor_; }

 private:
  supervisor* supervisor_;
};

/// For a source whose positions do not tell how far it has come.
class progress_counter {
 public:
  explicit progress_counter(supervisor* watcher = nullptr) noexcept : supervisor_(watcher) {}

  /// May call the user's callback, and throws what that throws.
  void add(const block& at, std::uint64_t amount) const {
    if (supervisor_ != nullptr) count(at.seat, amount);
  }

 private:
  void count(std::size_t seat, std::uint64_t amount) const;

  supervisor* supervisor_;
};

}  // namespace numastream::detail
