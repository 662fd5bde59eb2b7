#include "schedule/pass.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/lower_to.hpp"
#include "machine/kernel_policy.hpp"
#include "schedule/exit_watch.hpp"
#include "schedule/floating_point_mode.hpp"
#include "schedule/notice_board.hpp"
#include "schedule/supervisor.hpp"

namespace numastream::detail {
namespace {

thread_local bool working = false;

// With this many positions even the cheapest pipeline outlasts the waking of a helper.
constexpr std::size_t surely_long = 65536;
constexpr std::size_t no_seat = endless;

}  // namespace

bool inside_block() noexcept { return working; }

/// A thread, while it holds a seat.
class pass::worker {
 public:
  worker(pass& owner, std::size_t seat, thread_pin& pin, migration_block& migration)
      : pass_(owner), pin_(pin), migration_(migration) {
    // A sequential run's only seat is wherever its caller is.
    const std::size_t number = owner.seats_.size() == 1 ? owner.executor_.closest_worker() : seat;
    team_ = owner.executor_.layout.workers()[number].team;
    at_.seat = seat;
    at_.ordered = owner.plan_.order() == block_order::in_order;
    at_.cutoffs.own = &owner.cutoff_;
    if (owner.stop_.possible()) at_.cutoffs.outer = owner.stop_.watcher()->cutoffs();
    at_.signals = owner.signals_;
    at_.pace = &owner.seats_[seat].pace;
    at_.pace->resume();
    if (owner.meters_ != nullptr) at_.meter = &owner.meters_->start(seat, number);
    sit_as(number);
  }

  /// False when there is nothing left for this seat.
  bool run_next_claim(scheduling_cost& spent) {
    const std::span<const std::size_t> queues = pass_.queues_for(team_);
    const bool alone = !pass_.helped_.load(std::memory_order_relaxed);
    // A short run, which ends before any helper comes, is spared the system calls.
    if (pass_.blocks_migration_ && (!alone || pass_.plan_.size() >= surely_long)) migration_.begin();
    for (std::size_t& drained = pass_.seats_[at_.seat].queues_drained; drained < queues.size(); ++drained) {
      block_queues::claim claim = pass_.queues_.take(queues[drained], at_.pace->next_step(), alone, spent);
      if (claim.begin < claim.end) {
        if (at_.meter != nullptr) at_.meter->count_blocks(claim.end - claim.begin, drained > 0);
        return run_claim(claim);
      }
      ++spent.reads;
      if (!pass_.queues_.has_work()) break;
    }
    return false;
  }

  void leave() const {
    if (at_.meter != nullptr) at_.meter->stop();
  }

 private:
  [[nodiscard]] std::size_t own_queue() const { return pass_.queues_for(team_).front(); }

  void sit_as(std::size_t number) {
    const executor_state& executor = pass_.executor_;
    if (const cpu_mask* mask = executor.mask_for(number); mask != nullptr && !pass_.nested_) pin_.confine_to(*mask);
    if (at_.meter != nullptr) at_.meter->simulate_node(executor.layout.teams()[team_].node);
  }

  // Ordered blocks cannot wait for their own node's workers, so to enforce locality the worker goes to the block.
  void follow_home(std::size_t index) {
    const executor_state& executor = pass_.executor_;
    const home place = home_of_block(pass_.plan_, index, pass_.home_of_);
    int node = no_node;
    find_nodes(executor.layout.machine(), {&place, 1}, {&node, 1});
    const std::optional<std::size_t> team = executor.team_for(node);
    if (!team || *team == own_queue()) return;
    team_ = *team;
    const worker_layout::team& hosts = executor.layout.teams()[team_];
    sit_as(hosts.first_worker + (at_.seat % hosts.size));
  }

  bool run_claim(block_queues::claim& claim) {
    const block_queues& queues = pass_.queues_;
    while (claim.begin < claim.end) {
      const std::size_t index = queues.block_at(claim.begin);
      std::size_t count = pass_.plan_.order() == block_order::any ? 1 : claim.end - claim.begin;
      while (queues.block_at(claim.begin + count - 1) != index + count - 1) count /= 2;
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
  std::size_t team_ = 0;
  block at_;
};

pass::pass(const executor_state& executor, std::size_t seats, const block_plan& plan, run::locator home_of,
           run::block_work work, pass_meters* meters, stop_check stop)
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
  if (plan.order() != block_order::in_order) queues_.divide_by_home(executor, home_of);
  follows_homes_ = plan.order() == block_order::in_order && executor.stealing == stealing::none;
}

void pass::complete() {
  {
    const bool rotates = executor_.layout.machine().simulated();
    const femode_t callers_mode = current_floating_point_mode();
    const auto abandon = [this] { abandon_from(0); };
    const auto join = [&] {
      ++threads_working_;
      const exit_watch watch(threads_working_, abandon);
      const scoped_floating_point_mode as_the_caller(&callers_mode);
      if (!helped_.load()) helped_ = true;
      take_part(rotates);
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

bool pass::try_seat(std::size_t number, scheduling_cost& spent) noexcept {
  ++spent.reads;
  if (seats_[number].taken.load()) return false;
  ++spent.writes;
  if (seats_[number].taken.exchange(true)) return false;
  ++spent.writes;
  ++taken_beside(number);
  return true;
}

std::size_t pass::claim_seat(scheduling_cost& spent) noexcept {
  ++spent.reads;
  if (cutoff_.block.load() != endless || !queues_.has_work()) return no_seat;
  if (seats_.size() == 1) return try_seat(0, spent) ? 0 : no_seat;
  const worker_layout& layout = executor_.layout;
  const std::size_t wish =
      layout.machine().simulated() ? simulated_turn_++ % seats_.size() : executor_.closest_worker();
  for (std::size_t i = 0; i < layout.teams().size(); ++i) {
    const std::size_t index = (layout.workers()[wish].team + i) % layout.teams().size();
    const worker_layout::team& team = layout.teams()[index];
    ++spent.reads;
    if (executor_.stealing == stealing::none && !queues_.has_work(queues_for(index).front())) continue;
    if (i == 0 && try_seat(wish, spent)) return wish;
    // Seats that nobody wished for are taken from the first on, so the next free one is usually here.
    const std::size_t taken = taken_beside(team.first_worker).load();
    for (std::size_t tried = 0; taken < team.size && tried < team.size; ++tried) {
      const std::size_t number = team.first_worker + ((taken + tried) % team.size);
      if (try_seat(number, spent)) return number;
    }
  }
  return no_seat;
}

scheduling_cost pass::take_part(bool rotates) noexcept {
  scheduling_cost spent;
  const bool was_working = std::exchange(working, true);
  thread_pin pin;
  migration_block migration;
  for (std::size_t number = claim_seat(spent); number != no_seat; number = claim_seat(spent)) {
    try {
      worker seated(*this, number, pin, migration);
      while (seated.run_next_claim(spent) && !rotates) {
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
  return spent;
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
