#undef _FORTIFY_SOURCE  // It would define these functions itself.
#include "stress/faults.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "support/allocations.hpp"

namespace stress {
namespace {

// Any stronger order would tie the threads together, and hide their races from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;

std::array<std::atomic<unsigned>, fault_kinds> current_odds;
std::array<std::atomic<std::uint64_t>, fault_kinds> injected;
thread_local bool is_exposed = true;

std::size_t random_below(std::size_t bound) {
  static std::atomic<unsigned> threads;
  thread_local std::minstd_rand random(1 + (7919 * threads.fetch_add(1, relaxed)));
  return random() % bound;
}

bool strikes(fault kind) {
  const auto index = static_cast<std::size_t>(kind);
  const unsigned odds = current_odds[index].load(relaxed);
  if (odds == 0 || !is_exposed || random_below(odds) != 0) return false;
  injected[index].fetch_add(1, relaxed);
  return true;
}

int fail_with(int number) {
  errno = number;
  return -1;
}

template <class Bytes, class... Offset>
ssize_t transfer(void* real, int descriptor, Bytes* bytes, std::size_t size, Offset... offset) {
  if (strikes(fault::interrupted_call)) return fail_with(EINTR);
  if (std::is_const_v<Bytes> && strikes(fault::full_disk)) return fail_with(ENOSPC);
  if (size > 1 && strikes(fault::short_transfer)) size = 1 + random_below(size - 1);
  return reinterpret_cast<ssize_t (*)(int, Bytes*, std::size_t, Offset...)>(real)(descriptor, bytes, size, offset...);
}

[[maybe_unused]] const bool hooked = [] {
  support::refuses_allocation = [] { return strikes(fault::allocation); };
  return true;
}();

}  // namespace

void set_odds(const fault_odds& odds) {
  for (std::size_t i = 0; i < fault_kinds; ++i) current_odds[i].store(odds[i], relaxed);
}

bool possible(fault kind) { return current_odds[static_cast<std::size_t>(kind)].load(relaxed) != 0; }
std::uint64_t times_injected(fault kind) { return injected[static_cast<std::size_t>(kind)]; }
std::ptrdiff_t heap_bytes() { return support::live_bytes; }

exposure::exposure(bool exposed) : before_(std::exchange(is_exposed, exposed)) {}
exposure::~exposure() { is_exposed = before_; }

}  // namespace stress

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t read(int descriptor, void* bytes, std::size_t size) {
  static void* const real = dlsym(RTLD_NEXT, "read");
  return stress::transfer(real, descriptor, bytes, size);
}

ssize_t pread(int descriptor, void* bytes, std::size_t size, off_t offset) {
  static void* const real = dlsym(RTLD_NEXT, "pread");
  return stress::transfer(real, descriptor, bytes, size, offset);
}

ssize_t write(int descriptor, const void* bytes, std::size_t size) {
  static void* const real = dlsym(RTLD_NEXT, "write");
  return stress::transfer(real, descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, std::size_t size, off_t offset) {
  static void* const real = dlsym(RTLD_NEXT, "pwrite");
  return stress::transfer(real, descriptor, bytes, size, offset);
}

// Some file systems find out only now that they are full. Otherwise there is no need to wait for the disk here.
int fsync(int /*descriptor*/) { return stress::strikes(stress::fault::full_disk) ? stress::fail_with(ENOSPC) : 0; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
