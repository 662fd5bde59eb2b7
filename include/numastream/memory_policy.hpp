#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace numastream {

/// Where the kernel puts new pages, as `numactl`, systemd's `NUMAPolicy` or `set_mempolicy` has set it.
struct memory_policy {
  enum class kind : std::uint8_t {
    none,       ///< Nobody has set one, so a page goes to the node of the thread that first writes it.
    local,      ///< The same, by request. Automatic NUMA balancing then leaves pages alone.
    preferred,  ///< On `nodes` while they have room.
    interleave,
    weighted_interleave,
    bind,     ///< On `nodes`, and never elsewhere.
    unknown,  ///< The kernel refuses to say, as under Docker. It is treated as `none`.
  };

  kind mode = kind::none;
  std::vector<int> nodes{};  ///< The kernel's ids, in order.

  /// The calling thread's policy. Threads inherit it, so under `numactl` it is the whole process's.
  static memory_policy current();

  friend bool operator==(const memory_policy&, const memory_policy&) = default;
};

/// In numactl's words, such as "default", "membind=1" or "interleave=0-3".
std::string to_string(const memory_policy& policy);

}  // namespace numastream
