#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "sort/paged_run.hpp"

namespace numastream::detail {

/// The sorted runs of a sort that has outgrown its budget. It opens no file before the first is added.
class run_store {
 public:
  /// Sorts as the runs' elements do in encounter order.
  using place = std::pair<std::size_t, std::size_t>;

  run_store(const sort_rules& rules, const memory_share& share, const run& owner) noexcept
      : rules_(rules), share_(share), owner_(owner) {}

  /// The most that one worker may hold.
  [[nodiscard]] std::size_t worker_bytes() const;

  /// Sorts adjacent elements on the calling thread, and writes them. Thread-safe.
  void add(place where, const sort_source& elements);
  std::shared_ptr<spilled_elements> merge_all();

 private:
  [[nodiscard]] std::size_t page_cost() const;
  paged_run sort_and_write(const sort_source& elements, const sort_rules& rules);
  std::vector<paged_run> merge_neighbours(const std::vector<paged_run>& runs);

  const sort_rules& rules_;
  const memory_share& share_;
  const run& owner_;
  std::mutex mutex_;
  std::list<spill_file> files_;  // The one used longest ago comes first.
  std::map<place, paged_run> added_;
};

}  // namespace numastream::detail
