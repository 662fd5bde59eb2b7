#include "numastream/detail/machine/room.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>

#include "machine/free_memory.hpp"
#include "numastream/detail/machine/slab.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

using clock = std::chrono::steady_clock;

// Reading what is free takes a dozen files, so a reading serves every run that starts soon after it.
constexpr auto reading_lasts = std::chrono::milliseconds(50);
std::atomic<std::size_t> last_reading = 0;
std::atomic<clock::time_point> reading_expires{};

}  // namespace

std::size_t recently_free() {
  const clock::time_point now = clock::now();
  if (now < reading_expires.load()) return last_reading;
  const std::size_t free = free_memory().resident;
  last_reading = free;
  reading_expires = now + reading_lasts;
  return free;
}

void check_room(std::size_t size, std::string_view what) {
  // A recent reading is trusted only if it leaves this much to spare: more than a program can fill before it expires.
  constexpr std::size_t safe_margin = std::size_t{2} << 30U;
  const std::size_t recent = recently_free();
  if (recent > safe_margin && size < (recent - safe_margin) / 2) return;
  memory_room room = free_memory();
  if (size > room.with_swap && idle_slab_bytes() > 0) {
    trim_idle_slabs(0);
    room = free_memory();
  }
  if (size <= room.with_swap) return;
  throw error(std::string(what) + " needs " + format_memory(size) + " more memory, but " + std::string(room.limit) +
              " leaves " + format_memory(room.with_swap) +
              ". A stream that does not fit can be written to a file, reduced or iterated over");
}

std::string format_memory(std::size_t size) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(size);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.4g %s", amount, units.at(unit));
  return text.data();
}

}  // namespace numastream::detail
