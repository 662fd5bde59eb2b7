#include "numastream/spill/budget.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "machine/free_memory.hpp"
#include "numastream/error.hpp"
#include "numastream/exec/run.hpp"

namespace numastream::detail {
namespace {

using clock = std::chrono::steady_clock;

// Reading what is free takes a dozen files, so a reading serves every run that starts soon after it.
constexpr auto reading_lasts = std::chrono::milliseconds(50);
std::atomic<std::size_t> last_reading = 0;
std::atomic<clock::time_point> reading_expires{};

std::size_t recently_free() {
  const clock::time_point now = clock::now();
  if (now < reading_expires.load()) return last_reading;
  const std::size_t free = free_memory().resident;
  last_reading = free;
  reading_expires = now + reading_lasts;
  return free;
}

}  // namespace

// The rest is for results, buffers, the page cache and the error in estimates.
std::size_t default_budget() { return std::max(recently_free() / 5 * 3, unchecked_bytes); }

memory_share::memory_share(const run& owner) : ledger_(&owner.ledger()) {
  const std::optional<executor>& given = owner.settings().executor;
  const executor& workers = given ? *given : executor::standard();
  chosen_ = workers.memory().value_or(0);
  if (owner.is_internal()) {
    sharers_ = workers.workers() / owner.seats();
  } else {
    ++ledger_->claims;
  }
}

std::size_t memory_share::limit() const {
  std::size_t budget = chosen_ != 0 ? chosen_ : ledger_->budget.load();
  if (budget == 0) ledger_->budget = budget = default_budget();
  return sharers_ == 0 ? budget / ledger_->claims : budget / (ledger_->claims + 1) / sharers_;
}

void check_room(std::size_t size, std::string_view what) {
  // No program takes this much between two readings.
  constexpr std::size_t safe_margin = std::size_t{2} << 30U;
  const std::size_t recent = recently_free();
  if (recent > safe_margin && size < (recent - safe_margin) / 2) return;
  const memory_room room = free_memory();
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
