#include "files/page_cache.hpp"

#include <fcntl.h>
#include <numa.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "files/stored_format.hpp"
#include "machine/pages.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t most_regions = most_stripes;
constexpr int not_probed = no_node - 1;

/// One page of a file. It is never touched, so a truncated file cannot raise SIGBUS.
class mapped_page {
 public:
  mapped_page(const file& input, std::uint64_t offset)
      : address_(::mmap(nullptr, 1, PROT_READ, MAP_SHARED, input.descriptor(), static_cast<off_t>(offset))) {}
  mapped_page(const mapped_page&) = delete;
  mapped_page& operator=(const mapped_page&) = delete;
  ~mapped_page() {
    if (address_ != MAP_FAILED) ::munmap(address_, 1);
  }

  [[nodiscard]] bool is_mapped() const { return address_ != MAP_FAILED; }

  [[nodiscard]] bool said_to_be_resident() const {
    unsigned char state = 0;
    return is_mapped() && ::mincore(address_, 1, &state) == 0 && (state & 1U) != 0;
  }

  /// The page's node, or `no_node` and errno if the kernel refuses. The page must be cached, or this would read it.
  [[nodiscard]] int find_node() const {
    // Mapping a cached page can otherwise start the next readahead, onto this thread's node.
    const bool ready = is_mapped() && ::madvise(address_, 1, MADV_RANDOM) == 0;
    return ready ? fault_in_page(address_) : no_node;
  }

 private:
  void* address_;
};

/// Chosen at random, so that neither a regular pattern of pages nor an earlier probe can mislead.
std::uint64_t some_page(std::uint64_t offset, std::uint64_t size) {
  return (offset + checksum(bytes_of(now())) % std::max<std::uint64_t>(size, 1)) / page_bytes() * page_bytes();
}

/// A read that may not wait fails on a cold page. Some kernels then fetch it, so it must at least not read ahead.
bool reads_without_waiting(const file& input, std::uint64_t offset) {
  const int own = ::open(input.descriptor_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (own < 0) return false;
  char byte = 0;
  const iovec into{.iov_base = &byte, .iov_len = 1};
  const bool cached = ::posix_fadvise(own, 0, 0, POSIX_FADV_RANDOM) == 0 &&
                      ::preadv2(own, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT) == 1;
  ::close(own);
  return cached;
}

bool is_cached(const file& input, std::uint64_t page) {
  if (!mapped_page(input, page).said_to_be_resident()) return false;
  // To a user who cannot write the file, mincore calls every page resident, even far past its end.
  constexpr std::uint64_t far_past_the_end = std::uint64_t{1} << 60U;
  return !mapped_page(input, far_past_the_end).said_to_be_resident() || reads_without_waiting(input, page);
}

}  // namespace

int cached_node(const file& input, std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t page = some_page(offset, size);
  return is_cached(input, page) ? mapped_page(input, page).find_node() : no_node;
}

cache_homes::cache_homes(const run& owner, std::size_t positions, std::size_t smallest_region)
    : positions_(positions),
      region_size_(std::bit_ceil(std::max(smallest_region, positions / most_regions))),
      nodes_(owner.layout().machine().simulated() || owner.layout().teams().size() == 1
                 ? 0
                 : positions / region_size_ + 1) {
  for (std::atomic<int>& node : nodes_) node.store(not_probed, std::memory_order_relaxed);
}

home cache_homes::home_of(std::size_t position, prober probe) {
  if (nodes_.empty() || position >= positions_) return {};
  std::atomic<int>& node = nodes_[position / region_size_];
  const std::size_t first = position / region_size_ * region_size_;
  if (node.load() == not_probed) node.store(probe(first, std::min(region_size_, positions_ - first)));
  return {.node = node.load(), .is_in_cold_file = node.load() == no_node};
}

void cache_meter::locate(const file& input, std::uint64_t offset, std::uint64_t size) {
  if (simulated_) return;
  // A probe takes about as long as reading a block, so an answer is reused where it can hardly be wrong:
  // when the kernel has just one node, or has named the same twice and the reader has moved by under 0.4% of the file.
  if (node_ >= 0 && numa_max_node() == 0) return;
  const struct stat status = input.status();
  if (std::exchange(inode_, status.st_ino) == status.st_ino && offset - asked_at_ < trusted_for_) return;
  const int previous = node_;
  const std::uint64_t page = some_page(offset, size);
  const mapped_page probe(input, page);
  // It has just been read, so mincore is right about it even where it calls every page resident.
  const bool evicted = probe.is_mapped() && !probe.said_to_be_resident();
  node_ = evicted ? no_node : probe.find_node();
  const int failure = errno;
  asked_at_ = offset;
  trusted_for_ = node_ == previous ? static_cast<std::uint64_t>(status.st_size) / 256 : 0;
  if (evicted) {
    why_unknown_ = "the file's pages were no longer in the page cache";
  } else if (node_ < 0) {
    why_unknown_ = "the kernel refused to locate the page cache (mmap, get_mempolicy): " +
                   std::generic_category().message(failure);
  }
}

void cache_meter::note(traffic_log traffic, access kind, std::uint64_t bytes) const {
  if (node_ >= 0) return traffic.note_on_node(kind, node_, bytes);
  traffic.note_unknown(kind, simulated_ ? std::string_view("a simulated machine has no page cache") : why_unknown_,
                       bytes);
}

}  // namespace numastream::detail
