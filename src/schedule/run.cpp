#include "numastream/detail/schedule/run.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <numeric>

#include "schedule/homes.hpp"
#include "schedule/pass.hpp"
#include "schedule/process_report.hpp"
#include "schedule/supervisor.hpp"

namespace numastream::detail {

void run_settings::complete_from(const run_settings& other) {
  if (!executor) executor = other.executor;
  if (report == nullptr) report = other.report;
  if (name.empty()) name = other.name;
  if (grain == 0) grain = other.grain;
  sequential |= other.sequential;
  unordered &= other.unordered;
  if (other.supervision) add_supervision(*other.supervision);
}

run::run(const run_settings& settings)
    : settings_(settings),
      executor_(*(settings.executor ? *settings.executor : executor::standard()).state_),
      seats_(settings.sequential || inside_block() ? 1 : executor_.layout.workers().size()),
      ranks_(settings.ranks.get()),
      own_meters_(process_report_wanted() || settings.report != nullptr
                      ? std::make_unique<run_meters>(executor_, seats_)
                      : nullptr),
      meters_(own_meters_.get()),
      own_supervisor_(settings.supervision ? std::make_unique<supervisor>(*settings.supervision, seats_) : nullptr),
      supervisor_(own_supervisor_.get()) {}

run::run(const run& outer, rank_link* ranks, bool is_inner) noexcept
    : settings_(outer.settings_),
      executor_(outer.executor_),
      seats_(is_inner ? 1 : outer.seats_),
      ranks_(ranks),
      internal_(true),
      is_inner_(is_inner),
      meters_(is_inner ? nullptr : outer.meters_),
      supervisor_(outer.supervisor_) {}

run::~run() {
  for (const std::function<void()>& action : end_actions_) action();
  if (!own_meters_) return;
  try {
    own_meters_->publish(settings_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the result matters more than its run's count.
  }
}

run::phase::phase(const run& owner, std::string_view name)
    : meters_(owner.meters_ != nullptr && owner.meters_->is_driving() ? owner.meters_ : nullptr) {
  if (meters_ != nullptr) outer_ = meters_->begin_phase(name);
}

run::phase::~phase() {
  try {
    if (meters_ != nullptr) meters_->begin_phase(outer_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): as above.
  }
}

traffic_log run::traffic() const noexcept { return traffic_log(meters_ != nullptr ? meter::current() : nullptr); }

const worker_layout& run::layout() const noexcept { return executor_.layout; }

placement run::placement_for(std::optional<placement> asked) const noexcept {
  if (is_inner_ && !asked) asked = placement::caller;
  // A stage's wish for local scratch space is not the program naming a placement, so the memory policy holds.
  const bool overruled =
      executor_.placement == placement::inherited && asked == placement::caller && settings_.result_placement != asked;
  return asked && !overruled ? *asked : executor_.placement;
}

bool run::follows_homes() const noexcept {
  return seats_ > 1 && executor_.affinity != affinity::none && executor_.stealing != stealing::any;
}

bool run::chooses_stripes(std::optional<placement> where) const noexcept {
  return !where && placement_for(where) == placement::striped && layout().teams().size() > 1;
}

std::vector<stripe> run::find_stripes(std::size_t count, function_ref<std::size_t(std::size_t)> end_of,
                                      locator home_of_piece, std::size_t least_length) const {
  const std::vector<int> nodes = find_nodes(layout().machine(), count, home_of_piece);
  std::vector<stripe> found;
  for (std::size_t i = 0; i < count; ++i) extend(found, end_of(i), nodes[i]);
  if (!is_evenly_spread(found, least_length, layout())) found.clear();
  return found;
}

std::vector<stripe> run::find_stripes(std::size_t size, locator home_of) const {
  const std::size_t piece = std::max(ordered_block_for(size), std::bit_floor(size / (2 * most_stripes)));
  if (layout().teams().size() == 1 || size / layout().workers().size() <= piece) return {};
  const auto end_of = [&](std::size_t i) { return std::min((i + 1) * piece, size); };
  return find_stripes(((size - 1) / piece) + 1, end_of,
                      [&](std::size_t i) { return home_of(std::midpoint(i * piece, end_of(i))); }, piece);
}

placed_memory run::allocate_beside(std::size_t count, std::size_t size, std::size_t alignment,
                                   std::optional<placement> where, function_ref<std::vector<stripe>()> find) const {
  require_room_for(count, size);
  if (!chooses_stripes(where)) return {count, size, alignment, placement_for(where), layout()};
  return {count, size, alignment, find(), layout()};
}

void run::require_room_for(std::size_t count, std::size_t size) {
  if (count <= endless / 2 / size) require_room(count * size, "keeping a stream's elements");
}

stop_check run::stop() const noexcept {
  return stop_check(supervisor_ != nullptr && supervisor_->has_tokens() ? supervisor_ : nullptr);
}

progress_meter* run::progress() const noexcept { return own_supervisor_ ? supervisor_->progress() : nullptr; }

progress_counter run::count_progress(std::optional<std::uint64_t> total, progress_unit unit) const {
  progress_meter* const progress = this->progress();
  return progress_counter(progress != nullptr && progress->announce(total, unit) ? supervisor_ : nullptr);
}

void run::at_end(std::function<void()> action) const { end_actions_.push_back(std::move(action)); }

void run::execute(const block_plan& blocks, locator home_of, block_work work) const {
  if (supervisor_ == nullptr) return run_pass(blocks, home_of, work);
  stop()();
  progress_meter* const progress = this->progress();
  if (progress == nullptr) return run_pass(blocks, home_of, work);
  progress->begin_phase(blocks.size());
  run_pass(blocks, home_of, [&](const block& at) {
    const bool more = work(at);
    // An ordered run's last block says that no more is wanted even when it was pushed whole.
    if (more || at.last) progress->add_block(at);
    return more;
  });
  progress->end_phase();
}

void run::run_pass(const block_plan& blocks, locator home_of, block_work work) const {
  run_meters* const meters = meters_ != nullptr && meters_->is_driving() ? meters_ : nullptr;
  if (meters == nullptr) return pass(executor_, seats_, blocks, home_of, work, nullptr, stop()).complete();
  try {
    pass(executor_, seats_, blocks, home_of, work, meters, stop()).complete();
  } catch (...) {
    meters->end_pass();
    throw;
  }
  meters->end_pass();
}

void run::for_each_task(std::size_t count, function_ref<void(std::size_t)> task) const {
  for_each_task(count, [&](std::size_t index, std::size_t /*seat*/) { task(index); });
}

void run::for_each_task(std::size_t count, function_ref<void(std::size_t, std::size_t)> task) const {
  for_each_task_near(count, [](std::size_t /*index*/) { return home{}; }, task);
}

void run::for_each_task_near(std::size_t count, locator home_of,
                             function_ref<void(std::size_t, std::size_t)> task) const {
  internal().execute(block_plan({.size = count}, block_order::any, 1), home_of, [&](const block& at) {
    for (std::size_t i = at.lo; i < at.hi && at.wanted(); ++i) task(i, at.seat);
    return true;
  });
}

}  // namespace numastream::detail
