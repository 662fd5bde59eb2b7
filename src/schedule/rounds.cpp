#include "numastream/detail/schedule/rounds.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <ranges>
#include <string>

#include "base/lower_to.hpp"
#include "numastream/error.hpp"
#include "schedule/progress_meter.hpp"

namespace numastream::detail {
namespace {

// Enough to even out slow blocks and to hide the ranks' meetings, and little enough to hold in memory.
constexpr std::size_t most_blocks_per_worker = 32;

void require_same(rank_link& link, std::size_t own, const std::string& what, const std::string& advice) {
  const std::vector<std::size_t> all = link.all_gather(own);
  const auto other = std::ranges::find_if(all, [&](std::size_t each) { return each != all.front(); });
  if (other == all.end()) return;
  throw error("the ranks disagree about " + what + ": " + std::to_string(all.front()) + " on rank 0 and " +
              std::to_string(*other) + " on rank " + std::to_string(other - all.begin()) + ". " + advice);
}

/// The exception of the lowest block that threw. It waits until the ranks know whether the stream gets that far.
class earliest_failure {
 public:
  void note(std::size_t block) {
    const std::scoped_lock lock(mutex_);
    if (block >= block_) return;
    block_ = block;
    cause_ = std::current_exception();
  }
  void throw_if_reached(std::size_t last_block) const {
    if (cause_ && block_ <= last_block) std::rethrow_exception(cause_);
  }

 private:
  std::mutex mutex_;
  std::size_t block_ = endless;
  std::exception_ptr cause_;
};

}  // namespace

rounds::rounds(const run& owner, const block_plan& plan, rank_link* ranks)
    : owner_(owner),
      plan_(plan),
      ranks_(ranks),
      progress_(owner.progress()),
      own_workers_(owner.seats()),
      workers_{.before = 0, .total = own_workers_},
      size_(plan.size()),
      end_(plan.count()) {
  if (ranks == nullptr) return;
  if (plan.access() == source_access::one_reader && ranks->rank() != 0) own_workers_ = 0;
  workers_ = ranks->count(own_workers_);
  require_same(*ranks, plan.size(), "the size of the source",
               "Every rank must describe the whole input, with files on a file system that they share");
  require_same(*ranks, plan.block_size(), "the size of a block", "Every rank must run the same pipeline and grain");
}

rounds::rounds(const run& owner, const block_plan& plan, const block& model) noexcept
    : owner_(owner), plan_(plan), model_(&model), size_(plan.size()), end_(plan.count()) {}

bool rounds::next(std::size_t wish) {
  if (blocks_left() == 0) {
    if (progress_ != nullptr) progress_->end_phase();
    return false;
  }
  if (wish == endless && ranks_ != nullptr && ordered()) wish = grown_size();
  const std::size_t size = std::clamp<std::size_t>(wish, 1, blocks_left());
  round_ = own_ = {round_.hi, round_.hi + size};
  if (ranks_ != nullptr) {
    const auto cut = [&](std::size_t before) { return round_.lo + (((size * before) + workers() - 1) / workers()); };
    own_ = {cut(workers_.before), cut(workers_.before + own_workers_)};
  }
  passes_ = 0;
  if (round_.lo == 0 && progress_ != nullptr) {
    owner_.stop()();
    progress_->begin_phase(expected_share());
  }
  return true;
}

std::size_t rounds::grown_size() const noexcept {
  return std::clamp(2 * round_.size(), workers(), most_blocks_per_worker * workers());
}

std::size_t rounds::expected_share() const noexcept {
  if (ranks_ == nullptr || size_ == endless) return size_;
  return blocks_left() == 0 ? positions().size() : size_ / workers() * own_workers_;
}

std::size_t rounds::start_of(std::size_t index) const noexcept {
  return std::min(plan_.start_of(first_ + index) - plan_.start_of(first_), size_);
}

rounds rounds::from_block(std::size_t first, std::size_t size) const {
  rounds half = *this;
  half.progress_ = nullptr;
  half.first_ += first;
  half.size_ = size;
  half.round_ = half.own_ = {round_.lo - first, round_.hi - first};
  // Even an empty half has one block.
  const auto later = std::views::iota(std::size_t{1}, std::max(end_, first + 1) - first);
  const auto past = std::ranges::partition_point(later, [&](std::size_t index) { return half.start_of(index) < size; });
  half.end_ = 1 + static_cast<std::size_t>(past - later.begin());
  return half;
}

block rounds::renumbered(block at) const noexcept {
  const std::size_t origin = plan_.start_of(first_);
  at.index -= first_;
  at.lo = std::min(at.lo - origin, size_);
  at.hi = std::min(at.hi - origin, size_);
  at.last = at.hi == size_;
  return at;
}

void rounds::visit(interval blocks, run::locator home_of, run::block_work work, bool may_join) const {
  if (blocks.empty()) return;
  const interval in_plan{first_ + blocks.lo, first_ + blocks.hi};
  if (model_ != nullptr) {
    block at = *model_;
    for (std::size_t index = in_plan.lo; index < in_plan.hi; ++index) {
      plan_.aim(at, index);
      if (!work(renumbered(at))) return;
    }
    return;
  }
  const auto own_home_of = [&, origin = plan_.start_of(first_)](std::size_t position) {
    return position - origin < size_ ? home_of(position - origin) : home{};
  };
  owner_.run_pass(plan_.only(in_plan, may_join), own_home_of, [&](const block& at) { return work(renumbered(at)); });
}

void rounds::make_pass(run::locator home_of, run::block_work work, bool may_join) {
  owner_.stop()();
  const interval own = blocks();
  const auto skim = std::exchange(skim_, nullptr);
  const bool reads_source = passes_++ == 0;
  std::atomic<std::size_t> last = endless;
  earliest_failure failure;

  const auto run_own = [&](const block& at) {
    const bool more = work(at);
    if (progress_ != nullptr && (more || at.last)) progress_->add_block(at, reads_source);
    return more;
  };
  const auto run_block = [&](block at) {
    const bool is_own = at.index >= own.lo && at.index < own.hi;
    const auto still_wanted = [&] { return ranks_ == nullptr || ranks_->still_wants(at.index); };
    const checkpoint other_ranks{still_wanted, nullptr};
    if (ranks_ != nullptr) at.checkpoints = &other_ranks;
    try {
      if (still_wanted() && (is_own ? run_own(at) : skim(at))) return true;
    } catch (...) {
      if (!ordered()) throw;
      // A skimmed block's own rank meets the same damage, and ends the stream there. Any other cause is this rank's.
      failure.note(is_own ? at.index : at.index + 1);
      if (!is_own) return false;
    }
    lower_to(last, at.index);
    return false;
  };
  visit(skim && plan_.access() == source_access::by_skimming ? all_blocks() : own, home_of, run_block, may_join);

  if (!ordered()) return;
  const std::size_t agreed = ranks_ != nullptr ? ranks_->agree_on_end(last) : last.load();
  if (agreed < end_) end_ = agreed + 1;
  failure.throw_if_reached(agreed);
}

}  // namespace numastream::detail
