#include "command/locality/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "command/host/host.hpp"
#include "command/support/scratch_folder.hpp"
#include "command/support/text.hpp"
#include "numastream/numastream.hpp"

namespace numastream::command {
namespace {

void check(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

input_file::input_file(const std::filesystem::path& folder, std::uint64_t count, cache state, const executor& reader)
    : folder_(folder), count_(count), state_(state), reader_(reader) {
  const scratch_folder scratch(folder);
  const std::filesystem::path path = scratch.path() / "integers";
  range_closed(std::uint64_t{1}, count).on(reader).write_raw(path, {.byte_order = std::endian::big});
  descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  check(descriptor_ >= 0, "cannot open the input file");
  // A warm file too starts afresh, so that its pages lie where `reader` reads them and not where they were written.
  evict();
}

input_file::~input_file() { close(descriptor_); }

stored<std::uint64_t> input_file::open() const {
  return stored<std::uint64_t>::open_raw(fmt::format("/proc/self/fd/{}", descriptor_),
                                         {.byte_order = std::endian::big});
}

void input_file::evict() const {
  // Dirty pages are not evicted.
  fdatasync(descriptor_);
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void input_file::prepare() const {
  const auto ready = [this] { return state_ == cache::cold ? cached_share() == 0 : cached_share() >= 0.99; };
  for (int attempt = 0; !ready(); ++attempt) {
    if (attempt == 5) {
      throw error(fmt::format("the cache cannot be made {}: {} of the input file in {} is cached. {}", name_of(state_),
                              format_share(cached_share()), folder_.string(),
                              state_ == cache::cold ? "Give --out a folder on a disk, not in memory"
                                                    : "Give a smaller --count, or --cache cold"));
    }
    // Read-ahead may still be in flight.
    std::this_thread::sleep_for(std::chrono::milliseconds(20 * attempt));
    if (state_ == cache::cold) {
      evict();
    } else {
      static_cast<void>(from(open()).on(reader_).reduce(std::uint64_t{0}, std::plus()));
    }
  }
}

double input_file::cached_share() const {
  const std::size_t bytes = count_ * sizeof(std::uint64_t);
  std::vector<unsigned char> pages((bytes + page_bytes() - 1) / page_bytes());
  void* const mapping = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
  check(mapping != MAP_FAILED, "cannot map the input file");
  const bool answered = mincore(mapping, bytes, pages.data()) == 0;
  munmap(mapping, bytes);
  check(answered, "cannot tell whether the input file is cached");
  return static_cast<double>(std::ranges::count_if(pages, [](unsigned char page) { return (page & 1U) != 0; })) /
         static_cast<double>(pages.size());
}

}  // namespace numastream::command
