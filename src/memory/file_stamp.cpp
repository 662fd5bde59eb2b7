#include "memory/file_stamp.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "memory/file.hpp"

namespace numastream::detail {
namespace {

bool same_time(std::timespec a, std::timespec b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

/// File times come from a clock that ticks every few milliseconds, so a change within the same tick would not show.
void wait_for_a_later_time_than(std::timespec modified) {
  for (int waits = 0; waits < 20; ++waits) {
    std::timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (!same_time(now, modified)) return;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

}  // namespace

file_stamp::file_stamp(const file& input, growth appending) {
  const struct stat status = input.status();
  size_ = static_cast<std::uint64_t>(status.st_size);
  modified_ = status.st_mtim;
  wait_for_a_later_time_than(modified_);
  if (appending == growth::is_allowed) ends_ = checksum_of_ends(input);
}

void file_stamp::check(const file& input) const {
  const struct stat status = input.status();
  auto size = static_cast<std::uint64_t>(status.st_size);
  if (size == size_ && same_time(status.st_mtim, modified_)) return;
  // An append that is under way has set the time, but not yet the size.
  for (int waits = 0; ends_ && size == size_ && waits < 100; ++waits, size = input.size()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (size < size_) input.fail(size, "truncated to " + std::to_string(size) + " bytes after it was opened");
  if (size > size_ && ends_ == checksum_of_ends(input)) return;
  input.fail({}, "was overwritten after it was opened; to replace a file that is in use, rename the new one onto it");
}

// Whole pages, as O_DIRECT demands: the first, and the last two.
std::uint64_t file_stamp::checksum_of_ends(const file& input) const {
  constexpr std::size_t page = file::direct_alignment;
  alignas(page) std::array<std::byte, 2 * page> buffer;
  std::uint64_t sum = 0;
  const auto add = [&](std::uint64_t offset, std::size_t size) {
    const std::size_t wanted = std::min<std::uint64_t>(size, size_ - offset);
    const std::size_t got = input.read_up_to(offset, std::span(buffer).first(size), wanted);
    sum = XXH3_64bits_withSeed(buffer.data(), std::min(got, wanted), sum);
  };
  add(0, page);
  if (size_ > page) add(((size_ - 1) / page - 1) * page, 2 * page);
  return sum;
}

}  // namespace numastream::detail
