#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "numastream/detail/memory/page.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// The pages that the workers of a run fill, each through a `page_writer`. When the budget runs short, a worker writes
/// its own pages to disk. `page_list` and `exchange` say how they are read.
class page_store {
 public:
  /// Whether the pages count against the budget, and spill. Those of a result do neither.
  enum class role : std::uint8_t { working_data, result };

  struct description {
    item_kinds kinds;
    std::string_view stage;  ///< For messages.
    role purpose = role::working_data;
    /// Set if origins count over all ranks. Otherwise the pages of one `gather` follow each other rank after rank.
    bool ranks_interleave = false;
  };

  /// The share must outlive the store and its writers.
  page_store(const description& what, std::size_t partitions, memory_share& share, const run& owner);

  [[nodiscard]] const description& what() const noexcept { return what_; }
  [[nodiscard]] item_kinds kinds() const noexcept { return what_.kinds; }
  [[nodiscard]] std::size_t partitions() const noexcept { return partitions_; }
  [[nodiscard]] const run& owner() const noexcept { return owner_; }
  [[nodiscard]] memory_share& share() const noexcept { return share_; }
  /// The share, or null for a result.
  [[nodiscard]] memory_share* charged_share() const noexcept {
    return what_.purpose == role::result ? nullptr : &share_;
  }

  /// For a writer: takes a worker's page, and spills if need be.
  void add(page_ptr full, std::size_t seat);
  /// Has `add` show each page to `observer` first, on the writer's thread.
  void observe_pages(std::function<void(const page&)> observer) { observer_ = std::move(observer); }
  /// For a writer that has lost items to the current exception. `gather` throws it again.
  void note_failure() noexcept;
  /// The pages that a worker has added since the last `gather`.
  [[nodiscard]] std::vector<page_ptr>& pages_of(std::size_t seat) noexcept { return seats_[seat].pages; }

  /// The bytes of all gathered pages, wherever they are.
  [[nodiscard]] std::size_t length() const noexcept;
  /// Frees the gathered pages, with all workers.
  void release_all();
  /// Spills the gathered pages, with all workers, unless the stage has room for as much again as it holds.
  void leave_room();

 protected:
  /// Which ranks get a page.
  enum class destination : std::uint8_t { this_rank, owner_of_partition, every_rank };

  /// Between passes: puts the workers' pages behind those gathered before, in encounter order. Collective, unless they
  /// stay on this rank.
  void gather(destination where);

  /// Tells the report that a partition of a page is being read.
  void note_read(const page& from, std::size_t partition) const;

  std::vector<page_ptr> gathered_;
  /// Adjacent pages of up to this many bytes are serialised as one, so that a partition is read in few pieces.
  std::size_t merged_bytes_ = 0;

 private:
  struct seat_pages {
    std::vector<page_ptr> pages;
    std::size_t on_disk = 0;  // So many of them, from the first.
    std::size_t resident_bytes = 0;
    std::size_t sequence = 0;
  };

  [[nodiscard]] bool can_spill() const;
  [[nodiscard]] std::vector<std::span<page_ptr>> runs_to_merge(std::span<page_ptr> pages, bool all_adjacent) const;
  void spill(std::span<page_ptr> adjacent, std::size_t seat);
  void spill_all(std::vector<page_ptr>& pages, bool all_adjacent);
  void send(std::vector<page_ptr> pages, destination where);

  description what_;
  std::size_t partitions_;
  memory_share& share_;
  run owner_;
  per_seat<seat_pages> seats_;
  std::function<void(const page&)> observer_;

  std::mutex mutex_;  // Guards what follows.
  // Writers of one file take turns in the kernel, but a file for each of hundreds of workers would be too many.
  std::array<std::shared_ptr<spill_file>, 16> files_;
  std::exception_ptr failure_;
};

}  // namespace numastream::detail
