#include "numastream/detail/stages/round_blocks.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "schedule/homes.hpp"

namespace numastream::detail {

void round_blocks::end_after(std::size_t number, std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (number > last_) return;
  last_ = number;
  failure_ = std::move(failure);
}

bool round_blocks::goes_on_after(std::size_t number) const {
  if (number == last_ && failure_) std::rethrow_exception(failure_);
  return number < last_;
}

std::size_t round_blocks::cut_into_tasks(std::size_t partitions, run::locator home_of_block, const run& owner) {
  if (last_ < blocks_.size()) blocks_.resize(last_ + 1);
  std::size_t total = 0;
  for (const waiting_block& each : blocks_) total += each.size;
  // A task should fill a page. It also costs a few words for every partition.
  const std::size_t usual_size = std::max(512 * partitions, std::size_t{1} << 18U);
  const std::size_t least_size = 32 * partitions;
  const std::size_t size = std::max(std::min(std::bit_floor(total / (4 * owner.seats())), usual_size), least_size);
  std::vector<int> nodes(blocks_.size());
  if (owner.layout().teams().size() > 1) nodes = find_nodes(owner.layout().machine(), blocks_.size(), home_of_block);
  for (std::size_t number = 0, filled = size; number < blocks_.size(); ++number) {
    if (filled >= size || (filled >= least_size && nodes[number] != nodes[number - 1])) {
      starts_.push_back(number);
      filled = 0;
    }
    blocks_[number].task = starts_.size() - 1;
    blocks_[number].first_in_task = std::exchange(filled, filled + blocks_[number].size);
  }
  starts_.push_back(blocks_.size());
  return starts_.size() - 1;
}

}  // namespace numastream::detail
