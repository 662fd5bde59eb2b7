#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

// This program has its own operator new, read, pread, write, pwrite and fsync, which fail on request.
namespace stress {

enum class fault : std::uint8_t { allocation, short_transfer, interrupted_call, full_disk };
inline constexpr std::size_t fault_kinds = 4;

/// One call in so many suffers each fault, or none for 0. Workers serve every pipeline, so this holds for all at once.
using fault_odds = std::array<unsigned, fault_kinds>;
void set_odds(const fault_odds& odds);
bool possible(fault kind);
std::uint64_t times_injected(fault kind);

/// Bytes from operator new that have not been deleted.
std::ptrdiff_t heap_bytes();

/// Says whether the calling thread suffers faults, until its end. Threads start exposed, so the library's own are.
class exposure {
 public:
  explicit exposure(bool exposed);
  exposure(const exposure&) = delete;
  exposure& operator=(const exposure&) = delete;
  ~exposure();

 private:
  bool before_;
};

}  // namespace stress
