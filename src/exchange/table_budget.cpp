#include "numastream/detail/exchange/table_budget.hpp"

#include <algorithm>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

table_budget::for_pass::for_pass(memory_share& stage, std::size_t partition_bytes, const run& owner)
    : share(stage),
      workers(owner.seats()),
      expected(stage.at_most(2 * workers * partition_bytes, 4)),
      reserve(&stage, expected) {}

table_budget::for_pass::~for_pass() { memory_share::note_freed_heap(expected); }

bool table_budget::look(std::size_t own_bytes, function_ref<std::size_t()> weigh, function_ref<bool()> can_be_split) {
  // A table takes up to three times its size while it grows, and the pages being read may take half the budget.
  const auto fits = [&] {
    const std::size_t size = own_bytes + contents_;
    return size <= std::max(all_.share.at_most(size, 6 * all_.workers), 4 * first_look);
  };
  if (!fits() && contents_ > 0) contents_ = weigh();
  const std::size_t size = own_bytes + contents_;
  charge_.set(size + (own_bytes / 2));
  next_look_ = size + (size / 4) + first_look;
  if (fits()) return true;
  if (!is_overdrawn_ && can_be_split()) return false;
  is_overdrawn_ = true;
  if (!overdraft_ && !all_.share.allows(2 * all_.share.used())) overdraft_.lock();
  require_room(own_bytes + (contents_ / 4), "one key's group");
  return true;
}

void table_budget::release() noexcept {
  contents_ = 0;
  next_look_ = first_look;
  is_overdrawn_ = false;
  charge_.set(0);
  if (overdraft_) overdraft_.unlock();
}

}  // namespace numastream::detail
