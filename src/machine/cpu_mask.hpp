#pragma once

#include <sys/types.h>

#include <bitset>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace numastream::detail {

/// Laid out as the kernel's CPU mask, and as wide as the widest that Linux can be built with.
using cpu_mask = std::bitset<8192>;

cpu_mask mask_of(std::span<const int> cpus);

/// The CPUs or nodes in a mask, in order.
template <std::size_t Bits>
std::vector<int> members_of(const std::bitset<Bits>& mask) {
  std::vector<int> members;
  for (std::size_t bit = 0; bit < Bits; ++bit) {
    if (mask[bit]) members.push_back(static_cast<int>(bit));
  }
  return members;
}

/// Thread 0 is the calling one. If the kernel refuses to say, every CPU is in the mask.
cpu_mask mask_of_thread(pid_t thread) noexcept;
bool set_mask_of_thread(pid_t thread, const cpu_mask& mask) noexcept;

/// Reads a list such as "0-3,8", and throws `error` for anything else.
cpu_mask parse_cpu_list(const std::string& text);

/// The calling thread's mask as the application set it, even while a `thread_pin` holds the thread.
cpu_mask application_cpu_mask();

/// The node where the calling thread runs at this moment, or `no_node`.
int current_node() noexcept;

/// Keeps the calling thread on chosen CPUs, and gives it its own mask back at the end.
class thread_pin {
 public:
  thread_pin() noexcept {}  // NOLINT(modernize-use-equals-default): the union needs it.
  thread_pin(const thread_pin&) = delete;
  thread_pin& operator=(const thread_pin&) = delete;
  ~thread_pin();

  /// A mask that has been imposed on the whole process takes precedence, even if it has none of `cpus`.
  /// Does nothing if the thread is within `cpus` already, or if the kernel refuses: reports show where it really ran.
  void confine_to(const cpu_mask& cpus) noexcept;

 private:
  union {  // Not a std::optional, whose kilobyte GCC would clear for every run.
    cpu_mask original_;
  };
  bool moved_ = false;
  bool outermost_ = false;
};

}  // namespace numastream::detail
