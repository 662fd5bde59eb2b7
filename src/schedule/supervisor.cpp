#include "schedule/supervisor.hpp"

#include <unistd.h>

#include <algorithm>

#include "numastream/error.hpp"
#include "schedule/interrupts.hpp"

namespace numastream::detail {
namespace {

/// Settings are copied freely, so what they share is never changed in place.
supervision& editable(std::shared_ptr<const supervision>& wishes) {
  const auto copy = wishes ? std::make_shared<supervision>(*wishes) : std::make_shared<supervision>();
  wishes = copy;
  return *copy;
}

}  // namespace

void run_settings::stop_on(std::stop_token token) {
  if (token.stop_possible()) editable(supervision).tokens.push_back(std::move(token));
}

void run_settings::report_progress(progress_callback callback) {
  editable(supervision).on_progress = std::move(callback);
}

void run_settings::draw_progress() {
  if (isatty(STDERR_FILENO) != 0) editable(supervision).draws_bar = true;
}

void run_settings::add_supervision(const detail::supervision& other) {
  detail::supervision& own = editable(supervision);
  own.tokens.insert(own.tokens.end(), other.tokens.begin(), other.tokens.end());
  if (!own.on_progress) own.on_progress = other.on_progress;
  own.draws_bar |= other.draws_bar;
}

supervisor::supervisor(const supervision& wishes, std::size_t seats) : wishes_(wishes) {
  if (wishes.on_progress || wishes.draws_bar) progress_.emplace(wishes.on_progress, wishes.draws_bar, seats);
  for (const std::stop_token& token : wishes.tokens) callbacks_.emplace_back(token, [this] { stop(); });
}

void supervisor::stop() noexcept {
  cutoff_.block = 0;
  const std::scoped_lock lock(mutex_);
  for (signal* sleeper : sleepers_) sleeper->notify();
}

void supervisor::throw_if_stopped() const {
  deliver_interrupt();
  if (std::ranges::any_of(wishes_.tokens, &std::stop_token::stop_requested)) throw cancelled();
}

void supervisor::wait_until(signal& wakeup, function_ref<bool()> condition, std::int64_t patience) {
  std::unique_lock lock(mutex_);
  sleepers_.push_back(&wakeup);
  lock.unlock();
  wakeup.wait_until(condition, patience);
  lock.lock();
  sleepers_.erase(std::ranges::find(sleepers_, &wakeup));
}

void stop_check::operator()() const {
  if (possible()) supervisor_->throw_if_stopped();
}

std::size_t stop_check::least_tasks(std::size_t elements) const noexcept {
  return possible() ? std::clamp<std::size_t>(elements >> 20U, 1, 1024) : 1;
}

void progress_counter::count(std::size_t seat, std::uint64_t amount) const {
  supervisor_->progress()->add_from_source(seat, amount);
}

}  // namespace numastream::detail
