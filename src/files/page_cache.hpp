#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "memory/file.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// The node whose page cache holds a page among these bytes, or `no_node` if that page is not cached.
int cached_node(const file& input, std::uint64_t offset, std::uint64_t size);

/// Tells the scheduler which node's page cache holds each position of a file. Asking the kernel costs microseconds, so
/// one answer serves a region of neighbouring blocks. A region that is not cached has no home, and goes to the node
/// whose contiguous part of the file it lies in.
class cache_homes {
 public:
  /// `probe(first, count)` gives the node of these positions.
  using prober = function_ref<int(std::size_t, std::size_t)>;

  cache_homes(const run& owner, std::size_t positions, std::size_t smallest_region);

  home home_of(std::size_t position, prober probe);

 private:
  std::size_t positions_;
  std::size_t region_size_;
  std::vector<std::atomic<int>> nodes_;
};

/// Tells one worker's meter which node's page cache holds its bytes. Ask it after reading or writing them.
class cache_meter {
 public:
  explicit cache_meter(const run& owner) : simulated_(owner.layout().machine().simulated()) {}

  /// Finds the node of a range of the file that has just been read or written.
  void locate(const file& input, std::uint64_t offset, std::uint64_t size);

  /// Counts bytes of that range as touched on that node.
  void note(traffic_log traffic, access kind, std::uint64_t bytes) const;

 private:
  bool simulated_;
  int node_ = no_node;
  ino_t inode_ = 0;
  std::uint64_t asked_at_ = 0;
  std::uint64_t trusted_for_ = 0;  // How many bytes past `asked_at_` are taken to be on the same node.
  std::string why_unknown_;
};

}  // namespace numastream::detail
