#include "exec/pass.hpp"

#include <algorithm>
#include <utility>

#include "exec/lower_to.hpp"
#include "exec/notice_board.hpp"
#include "exec/supervisor.hpp"

namespace numastream::detail {
namespace {

thread_local bool working = false;

// With this many positions even the cheapest pipeline outlasts the waking of a helper.
constexpr std::size_t surely_long = 65536;

}  // namespace

bool inside_block() noexcept { return working; }

/// A thread, while it holds a seat.
class pass::worker {
 public:
  worker(pass& owner, std::size_t seat, thread_pin& pin) : pass_(owner), pin_(pin) {
    // A sequential run's only seat is wherever its caller is.
    const std::size_t number = owner.seats_.size() == 1 ? owner.executor_.closest_worker() : seat;
    team_ = owner.executor_.layout.workers()[number].team;
    at_.seat = seat;
    at_.ordered = owner.plan_.order() == block_order::in_order;
    at_.cutoffs.own = &owner.cutoff_;
    if (owner.stop_.possible()) at_.cutoffs.outer = owner.stop_.watcher()->cutoffs();
    at_.signals = owner.signals_;
    at_.pace = &owner.seats_[seat].pace;
    at_.pace->pause();
    if (owner.meters_ != nullptr) at_.meter = &owner.meters_->start(seat, number);
    sit_as(number);
  }

  /// False when there is nothing left for this seat.
  bool run_next_claim() {
    for (const std::size_t queue : pass_.queues_for(team_)) {
      const std::optional<block_queues::claim> claim = pass_.queues_.take(queue, at_.pace->next_step());
      if (!claim) continue;
      if (at_.meter != nullptr) at_.meter->count_blocks(claim->end - claim->begin, queue != own_queue());
      return run_claim(*claim);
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

  bool run_claim(block_queues::claim claim) {
    const block_queues& queues = pass_.queues_;
    while (claim.begin < claim.end) {
      const std::size_t index = queues.block_at(claim.begin);
      std::size_t count = pass_.plan_.order() == block_order::joined ? claim.end - claim.begin : 1;
      while (queues.block_at(claim.begin + count - 1) != index + count - 1) count /= 2;
      claim.begin += count;
      pass_.plan_.aim(at_, index, count);
      at_.run_index = index;
      if (!at_.wanted()) return false;
      try {
        if (pass_.follows_homes_) follow_home(index);
        if (!pass_.work_(at_)) at_.cut_after(pass_.cutoff_);
      } catch (...) {
        pass_.fail(index);
      }
    }
    return true;
  }

  pass& pass_;
  thread_pin& pin_;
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
      nested_(working) {
  if (seats_.size() == 1 || executor.layout.teams().size() == 1 || executor.stealing == stealing::any) return;
  if (plan.order() != block_order::in_order) queues_.divide_by_home(executor, home_of);
  follows_homes_ = plan.order() == block_order::in_order && executor.stealing == stealing::none;
}

void pass::complete() {
  {
    const auto take_part = [this] { this->take_part(); };
    const function_ref<void()> help(take_part);
    notice request(std::min(seats_.size(), plan_.count()) - 1);
    signals_ = request.signals();
    request.post(help, plan_.size() >= surely_long && plan_.order() != block_order::in_order);
    take_part();
  }
  if (stop_.possible()) stop_();
  const bool past_the_cut = plan_.order() == block_order::in_order && failed_block_ >= cutoff_.block.load();
  if (failure_ && !past_the_cut) std::rethrow_exception(failure_);
}

std::span<const std::size_t> pass::queues_for(std::size_t team) const noexcept {
  const std::span<const std::size_t> all = executor_.queues_by_distance[team];
  return queues_.divided() && executor_.stealing == stealing::nearest ? all : all.first(1);
}

std::optional<std::size_t> pass::claim_seat() noexcept {
  const worker_layout& layout = executor_.layout;
  const std::size_t first = layout.machine().simulated() ? simulated_turn_++ : executor_.closest_worker();
  for (std::size_t i = 0; i < seats_.size() && cutoff_.block.load() == endless; ++i) {
    const std::size_t number = (first + i) % seats_.size();
    if (seats_[number].taken.load()) continue;
    const bool has_work = std::ranges::any_of(queues_for(layout.workers()[number].team),
                                              [this](std::size_t queue) { return queues_.has_work(queue); });
    if (has_work && !seats_[number].taken.exchange(true)) return number;
  }
  return std::nullopt;
}

void pass::take_part() noexcept {
  const bool was_working = std::exchange(working, true);
  // A simulated machine has more seats than there are threads, so the threads go round them, one claim at a time.
  const bool rotates = executor_.layout.machine().simulated();
  thread_pin pin;
  while (const std::optional<std::size_t> number = claim_seat()) {
    try {
      worker seated(*this, *number, pin);
      while (seated.run_next_claim() && !rotates) {
      }
      seated.leave();
    } catch (...) {
      fail(0);
    }
    // Others may be asleep, waiting for the turn of a block that this worker has given up.
    if (stop_.possible() && stop_.watcher()->stopped()) abandon_from(0);
    if (rotates) seats_[*number].taken = false;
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
