#include "schedule/pass.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/lower_to.hpp"
#include "machine/kernel_policy.hpp"
#include "schedule/exit_watch.hpp"
#include "schedule/floating_point_mode.hpp"
#include "schedule/homes.hpp"
#include "schedule/notice_board.hpp"
#include "schedule/supervisor.hpp"

namespace numastream::detail {
namespace {

thread_local bool working = false;
// A helper returns to the first seat that it had, since its stack and its part of the heap are on that node.
thread_local int cpu_of_first_seat = -1;
thread_local bool is_helping = false;

// With this many positions even the cheapest pipeline outlasts the waking of a helper.
constexpr std::size_t surely_long = 65536;
constexpr std::size_t no_seat = endless;

}  // namespace

bool inside_block() noexcept { return working; }

/// A thread, while it holds a seat.
class pass::worker {
 public:
  worker(pass& owner, std::size_t seat, bool rotates, thread_pin& pin, migration_block& migration)
      : pass_(owner),
        pin_(pin),
        migration_(migration),
        // A sequential run's only seat is wherever its caller is.
        number_(owner.seats_.size() == 1 ? owner.executor_.closest_worker() : seat),
        team_(owner.executor_.layout.workers()[number_].team),
        rotates_(rotates) {
    at_.seat = seat;
    at_.ordered = owner.plan_.order() == block_order::in_order;
    at_.cutoffs.own = &owner.cutoff_;
    if (owner.stop_.possible()) at_.cutoffs.outer = owner.stop_.watcher()->cutoffs();
    at_.signals = owner.signals_;
    at_.pace = &owner.seats_[seat].pace;
    at_.pace->resume();
    if (owner.meters_ != nullptr) in_use_.emplace(*(at_.meter = &owner.meters_->of_seat(seat, number_)));
    sit_as(number_);
    if (!rotates) owner.queues_.arrive(own_queue());
  }

  /// False when there is nothing left for this seat.
  bool run_next_claim() {
    const std::span<const std::size_t> queues = pass_.queues_for(team_);
    const bool alone = !pass_.helped_.load(std::memory_order_relaxed);
    // A short run, which ends before any helper comes, is spared the system calls.
    if (pass_.blocks_migration_ && (!alone || pass_.plan_.size() >= surely_long)) migration_.begin();
    for (std::size_t& drained = pass_.seats_[at_.seat].queues_drained; drained < queues.size(); ++drained) {
      const block_claim claim = pass_.queues_.take(queues[drained], at_.pace->next_step(), alone, pass_.cutoff_);
      if (!claim.empty()) {
        // A simulation's few threads take ordered blocks as they come, on behalf of the team whose they are.
        const bool stands_in = rotates_ && at_.ordered && claim.places != nullptr;
        if (stands_in) sit_with(claim.team);
        if (at_.meter == nullptr) return run_claim(claim);
        at_.meter->count_blocks(claim.end - claim.begin,
                                !stands_in && claim.places != nullptr && claim.team != own_queue());
        const meter::task timed(*at_.meter);
        return run_claim(claim);
      }
      if (!pass_.queues_.has_work()) break;
    }
    return false;
  }

  void leave() const {
    if (at_.meter != nullptr) at_.meter->settle();
  }

 private:
  [[nodiscard]] std::size_t own_queue() const { return pass_.queues_for(team_).front(); }

  void sit_as(std::size_t number) {
    const executor_state& executor = pass_.executor_;
    if (const cpu_mask* mask = executor.mask_for(number); mask != nullptr && !pass_.nested_) pin_.confine_to(*mask);
    sits_with_ = executor.layout.workers()[number].team;
    at_.node = executor.layout.teams()[sits_with_].node;
    if (at_.meter != nullptr) at_.meter->simulate_node(at_.node);
  }

  void sit_with(std::size_t queue) {
    if (queue == pass_.queues_for(sits_with_).front()) return;
    const worker_layout::team& hosts = pass_.executor_.layout.teams()[queue];
    sit_as(queue == own_queue() ? number_ : hosts.first_worker + (at_.seat % hosts.size));
  }

  // An ordered block cannot wait for its own node's workers, so to enforce locality the worker goes to the block.
  void follow_home(std::size_t index) {
    const auto place = [&](std::size_t /*only*/) { return home_of_block(pass_.plan_, index, pass_.home_of_); };
    const int node = find_nodes(pass_.executor_.layout.machine(), 1, place).front();
    if (const std::optional<std::size_t> team = pass_.executor_.team_for(node)) sit_with(*team);
  }

  bool run_claim(block_claim claim) {
    while (!claim.empty()) {
      const std::size_t index = claim.block_at(claim.begin);
      std::size_t count = pass_.plan_.order() == block_order::any ? 1 : claim.end - claim.begin;
      while (claim.block_at(claim.begin + count - 1) != index + count - 1) count /= 2;
      claim.begin += count;
      pass_.plan_.aim(at_, index, count);
      at_.run_index = at_.index -= claim.joined_before;
      if (!at_.wanted()) return false;
      try {
        if (pass_.follows_homes_) follow_home(index);
        if (!pass_.work_(at_)) at_.cut_after(pass_.cutoff_);
      } catch (...) {
        pass_.fail(at_.run_index);
      }
    }
    return true;
  }

  pass& pass_;
  thread_pin& pin_;
  migration_block& migration_;
  std::size_t number_;
  std::size_t team_;
  std::size_t sits_with_ = 0;  // The team on whose node it is now.
  bool rotates_;
  std::optional<meter::in_use> in_use_;
  block at_;
};

pass::pass(const executor_state& executor, std::size_t seats, const block_plan& plan, run::locator home_of,
           run::block_work work, run_meters* meters, stop_check stop)
    : queues_(plan, working ? 1 : seats),
      executor_(executor),
      plan_(plan),
      home_of_(home_of),
      work_(work),
      meters_(meters),
      stop_(stop),
      seats_(working ? 1 : seats),
      nested_(working),
      blocks_migration_(executor.blocks_migration && seats_.size() > 1) {
  if (seats_.size() == 1 || executor.layout.teams().size() == 1 || executor.stealing == stealing::any) return;
  queues_.divide_by_home(executor, home_of);
  follows_homes_ = plan.order() == block_order::in_order && executor.stealing == stealing::none;
}

void pass::complete() {
  {
    const run_meters::timed_pass timed(meters_);
    const bool rotates = executor_.layout.machine().simulated();
    const femode_t callers_mode = current_floating_point_mode();
    const auto abandon = [this] { abandon_from(0); };
    const auto join = [&] {
      ++threads_working_;
      const exit_watch watch(threads_working_, abandon);
      const scoped_floating_point_mode as_the_caller(&callers_mode);
      if (!helped_.load()) helped_ = true;
      is_helping = true;
      take_part(rotates);
      is_helping = false;
    };
    const function_ref<void()> help(join);
    notice request(std::min(seats_.size(), plan_.chosen().size()) - 1);
    signals_ = request.signals();
    request.post(help, plan_.size() >= surely_long && plan_.order() != block_order::in_order);
    std::optional<exit_watch> watch;
    if (signals_ != nullptr) watch.emplace(threads_working_, abandon);
    take_part(rotates);
  }
  if (stop_.possible()) stop_();
  const bool past_the_cut = plan_.order() == block_order::in_order && failed_block_ >= cutoff_.block.load();
  if (failure_ && !past_the_cut) std::rethrow_exception(failure_);
}

inline std::span<const std::size_t> pass::queues_for(std::size_t team) const noexcept {
  const std::span<const std::size_t> all = executor_.queues_by_distance[team];
  return queues_.divided() && executor_.stealing == stealing::nearest ? all : all.first(1);
}

std::atomic<std::uint32_t>& pass::taken_beside(std::size_t number) noexcept {
  const worker_layout& layout = executor_.layout;
  return seats_[layout.teams()[layout.workers()[number].team].first_worker].taken_in_team;
}

bool pass::try_seat(std::size_t number) noexcept {
  if (seats_[number].taken.load()) return false;
  if (seats_[number].taken.exchange(true)) return false;
  ++taken_beside(number);
  return true;
}

std::size_t pass::claim_seat() noexcept {
  if (cutoff_.block.load() != endless || !queues_.has_work()) return no_seat;
  if (seats_.size() == 1) return try_seat(0) ? 0 : no_seat;
  const worker_layout& layout = executor_.layout;
  const std::size_t wish = layout.machine().simulated() ? simulated_turn_++ % seats_.size()
                                                        : executor_.closest_worker(is_helping ? cpu_of_first_seat : -1);
  for (std::size_t i = 0; i < layout.teams().size(); ++i) {
    const std::size_t index = (layout.workers()[wish].team + i) % layout.teams().size();
    const worker_layout::team& team = layout.teams()[index];
    if (executor_.stealing == stealing::none && !queues_.has_work(queues_for(index).front())) continue;
    if (i == 0 && try_seat(wish)) return wish;
    // Seats that nobody wished for are taken from the first on, so the next free one is usually here.
    const std::size_t taken = taken_beside(team.first_worker).load();
    for (std::size_t tried = 0; taken < team.size && tried < team.size; ++tried) {
      const std::size_t number = team.first_worker + ((taken + tried) % team.size);
      if (try_seat(number)) return number;
    }
  }
  return no_seat;
}

void pass::take_part(bool rotates) noexcept {
  const bool was_working = std::exchange(working, true);
  thread_pin pin;
  migration_block migration;
  for (std::size_t number = claim_seat(); number != no_seat; number = claim_seat()) {
    if (is_helping && !nested_ && !rotates && cpu_of_first_seat < 0)
      cpu_of_first_seat = executor_.layout.workers()[number].cpu;
    try {
      worker seated(*this, number, rotates, pin, migration);
      // Once the run is cut short no seat is taken again, and earlier blocks may be left.
      while (seated.run_next_claim() && (!rotates || cutoff_.block.load() != endless)) {
      }
      seated.leave();
    } catch (...) {
      fail(0);
    }
    // Others may be asleep, waiting for the turn of a block that this worker has given up.
    if (stop_.possible() && stop_.watcher()->stopped()) abandon_from(0);
    if (rotates) {
      --taken_beside(number);
      seats_[number].taken = false;
    }
  }
  working = was_working;
}

void pass::abandon_from(std::size_t index) noexcept {
  lower_to(cutoff_.block, index);
  if (signals_ != nullptr) signals_->notify_all();
}

void pass::fail(std::size_t index) noexcept {
  // In an ordered run the earlier blocks go on, since one of them may yet cut the stream before the failure.
  abandon_from(plan_.order() == block_order::in_order ? index + 1 : 0);
  const std::scoped_lock lock(failure_mutex_);
  if (index >= failed_block_) return;
  failed_block_ = index;
  failure_ = std::current_exception();
}

}  // namespace numastream::detail
