#include "numastream/detail/cluster/division.hpp"

#include <atomic>
#include <exception>
#include <mutex>

#include "base/lower_to.hpp"
#include "files/text_file.hpp"
#include "numastream/error.hpp"
#include "schedule/block_queues.hpp"

namespace numastream::detail {
namespace {

// Enough to even out slow blocks and to hide the ranks' meetings, and little enough to hold in memory.
constexpr std::size_t most_blocks_per_worker = 32;
// A whole round may come to rank 0, so a large cluster makes do with fewer.
constexpr std::size_t most_blocks_per_round = 4096;

void require_same(rank_link& link, std::size_t own, const std::string& what, const std::string& advice) {
  const std::vector<std::size_t> all = link.all_gather(own);
  const auto other = std::ranges::find_if(all, [&](std::size_t each) { return each != all.front(); });
  if (other == all.end()) return;
  throw error("the ranks disagree about " + what + ": " + std::to_string(all.front()) + " on rank 0 and " +
              std::to_string(*other) + " on rank " + std::to_string(other - all.begin()) + ". " + advice);
}

}  // namespace

source_access access_to_text(const std::vector<std::string>& paths) {
  const auto rereadable = [](const std::string& path) { return !names_standard_input(path) && text_file(path).size(); };
  return std::ranges::all_of(paths, rereadable) ? source_access::by_skimming : source_access::one_reader;
}

division::division(rank_link& link, const run& owner, const block_plan& plan, source_access way)
    : link_(link),
      owner_(owner),
      plan_(plan),
      way_(way),
      own_workers_(way == source_access::one_reader && link.rank() != 0 ? 0 : owner.seats()),
      workers_(link.count(own_workers_)),
      end_(plan.count()) {
  require_same(link, plan.size(), "the size of the source",
               "Every rank must describe the whole input, with files on a file system that they share");
  require_same(link, plan.block_size(), "the size of a block", "Every rank must run the same pipeline and grain");
}

bool division::next_round() {
  if (round_.hi >= end_) return false;
  const std::size_t size = std::min(end_ - round_.hi, ordered() ? blocks_per_worker_ * workers() : endless);
  blocks_per_worker_ =
      std::min({2 * blocks_per_worker_, most_blocks_per_worker, (most_blocks_per_round / workers()) + 2});
  round_ = {round_.hi, round_.hi + size};
  const auto cut = [&](std::size_t before) { return round_.lo + (((size * before) + workers() - 1) / workers()); };
  own_ = {cut(workers_.before), cut(workers_.before + own_workers_)};
  return true;
}

void division::execute(run::locator home_of, run::block_work work, std::optional<run::block_work> skim) {
  owner_.stop()();
  const interval own = blocks();
  const interval visited = skim && way_ == source_access::by_skimming ? round_ : own;
  std::atomic<std::size_t> last = endless;
  struct {
    std::mutex mutex;
    std::atomic<std::size_t> block = endless;
    std::exception_ptr cause;
  } unreadable;
  if (!visited.empty()) {
    // The pass counts blocks from 0, and wants them equal in size. Each stands for one of the whole plan's.
    const std::size_t length = std::max<std::size_t>(plan_.start_of(visited.lo + 1) - plan_.start_of(visited.lo), 1);
    const block_plan stand_in({.size = visited.size() * length}, plan_.order(), length);
    const auto home_in_whole = [&](std::size_t position) {
      return home_of_block(plan_, visited.lo + (position / length), home_of);
    };
    const auto skim_block = [&](const block& at) {
      try {
        if ((*skim)(at)) return true;
        lower_to(last, at.index);
      } catch (...) {
        const std::scoped_lock lock(unreadable.mutex);
        if (lower_to(unreadable.block, at.index)) unreadable.cause = std::current_exception();
      }
      return false;
    };
    owner_.execute(stand_in, home_in_whole, [&](const block& local) {
      block at = local;
      plan_.aim(at, visited.lo + local.index, (local.hi - local.lo) / length);
      at.round_start = visited.lo;
      const auto still_wanted = [&] { return link_.still_wants(at.index); };
      const checkpoint other_ranks{still_wanted, nullptr};
      at.checkpoints = &other_ranks;
      if (at.index < own.lo || at.index >= own.hi) return still_wanted() && skim_block(at);
      const bool more = still_wanted() && work(at);
      if (!more) lower_to(last, at.index);
      return more;
    });
  }
  if (!ordered()) return;
  // A block's own rank meets the same damage, and ends the stream there or before. Any other cause is this rank's
  // alone.
  if (end_with(last.load()) > unreadable.block) std::rethrow_exception(unreadable.cause);
}

std::size_t division::end_with(std::optional<std::size_t> last_block) {
  const std::size_t last = link_.agree_on_end(last_block.value_or(endless));
  if (last < end_) end_ = last + 1;
  return last;
}

}  // namespace numastream::detail
