#include "numastream/detail/collectors/groups/overflow_keeper.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "collectors/overflow_jobs.hpp"
#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

class overflow_keeper::state {
 public:
  void open(const run& owner) {
    owner_ = &owner;
    share_.emplace(owner);
  }

  std::shared_ptr<void> allocate(std::size_t size, std::size_t alignment) {
    const std::scoped_lock lock(mutex_);
    if (std::align(alignment, size, next_, room_) == nullptr) {
      const std::size_t largest = std::min(std::size_t{32} << 20U, share_ ? share_->limit() / 8 : allocated_);
      const std::size_t room = std::max(size + alignment, std::min(allocated_, largest));
      chunk_.reset(::operator new(room), [](void* chunk) { ::operator delete(chunk); });
      room_ = room;
      advise_huge_pages(chunk_.get(), room_);
      next_ = chunk_.get();
      allocated_ += room_;
      std::align(alignment, size, next_, room_);
    }
    room_ -= size;
    return {chunk_, std::exchange(next_, static_cast<std::byte*>(next_) + size)};
  }

  void keep(const std::shared_ptr<overflow_batch>& batch, const typed_work& work) {
    const bool encloses = batch->holds == overflow_batch::kind::enclosure;
    if (!share_) {
      if (encloses) settle_alone(batch, work);
      return;
    }
    std::unique_lock lock(mutex_);
    if (encloses) {
      unsettled_.push_back(batch);
      may_need_relief_ = true;
    } else {
      count_resident(batch);
    }
    if (is_over_budget()) help(lock, work);
  }

  void relieve(const typed_work& work) {
    if (!may_need_relief_) return;
    std::unique_lock lock(mutex_);
    help(lock, work);
    may_need_relief_ = false;
  }

  void note_growth(std::size_t size) {
    constexpr std::size_t step = std::size_t{16} << 20U;
    const std::size_t before = grown_.fetch_add(size);
    if (before / step != (before + size) / step) require_room(2 * std::max(size, step), "the result of grouping_by");
  }

  [[nodiscard]] std::size_t folders(std::size_t seats) const {
    if (failure_) std::rethrow_exception(failure_);
    if (spilled_ == 0) return seats;
    // Folding takes about three times a partition's own size.
    return std::clamp<std::size_t>(budget() / 2 / ((3 * spilled_ / overflow_partitions) + 1), 1, seats);
  }

  [[nodiscard]] std::size_t budget() const { return share_ ? share_->limit() : 0; }

 private:
  static void settle_alone(const std::shared_ptr<overflow_batch>& enclosure, const typed_work& work) {
    settling_job job(enclosure, nullptr);
    for (std::size_t part = 0; part < overflow_partitions; ++part) job.do_partition(part, work);
    job.finish();
  }

  // The other half is for the workers' own tables, and for the final fold.
  [[nodiscard]] bool is_over_budget() const { return !share_->allows(2 * resident_bytes_); }

  void count_resident(const std::shared_ptr<overflow_batch>& batch) {
    resident_.push_back(batch);
    resident_bytes_ += batch->resident_bytes;
  }

  // Settling has freed some.
  void recount_resident() {
    resident_bytes_ = 0;
    for (const std::weak_ptr<overflow_batch>& each : std::exchange(resident_, {})) {
      if (const std::shared_ptr<overflow_batch> batch = each.lock()) count_resident(batch);
    }
  }

  // One job runs at a time, and enclosures in the order of their making. So no job reads what another is changing.
  bool start_job() {
    while (!job_ && !unsettled_.empty()) {
      if (std::shared_ptr<overflow_batch> enclosure = unsettled_.front().lock()) {
        resident_.push_back(enclosure);
        const bool to_disk =
            std::ranges::any_of(enclosure->enclosed, [](const auto& each) { return each->store != nullptr; });
        job_ = std::make_shared<settling_job>(std::move(enclosure), to_disk ? file_ : nullptr);
      }
      unsettled_.pop_front();
    }
    if (!job_ && is_over_budget()) {
      if (!file_) file_ = std::make_shared<spill_file>(*owner_);
      job_ = std::make_shared<spilling_job>(resident_, file_);
      resident_.clear();
      spilled_ += resident_bytes_;
    }
    claimed_ = done_ = 0;
    return job_ != nullptr;
  }

  void help(std::unique_lock<std::mutex>& lock, const typed_work& work) {
    try {
      while (!failure_ && (job_ || start_job())) {
        if (claimed_ == overflow_partitions) {
          job_ended_.wait(lock);
          continue;
        }
        const std::shared_ptr<overflow_job> job = job_;
        const std::size_t part = claimed_++;
        lock.unlock();
        owner_->stop()();
        job->do_partition(part, work);
        lock.lock();
        if (++done_ == overflow_partitions) {
          std::exchange(job_, nullptr)->finish();
          recount_resident();
          job_ended_.notify_all();
        }
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failure_ = std::current_exception();
      job_ended_.notify_all();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  const run* owner_ = nullptr;
  std::optional<memory_share> share_;
  std::atomic<std::size_t> grown_ = 0;
  std::atomic<bool> may_need_relief_ = false;

  std::mutex mutex_;  // Guards all that follows.
  std::shared_ptr<void> chunk_;
  void* next_ = nullptr;
  std::size_t room_ = 0;
  std::size_t allocated_ = 0;

  std::vector<std::weak_ptr<overflow_batch>> resident_;
  std::size_t resident_bytes_ = 0;
  std::size_t spilled_ = 0;
  std::deque<std::weak_ptr<overflow_batch>> unsettled_;
  std::shared_ptr<spill_file> file_;

  std::shared_ptr<overflow_job> job_;
  std::size_t claimed_ = 0;
  std::size_t done_ = 0;
  std::exception_ptr failure_;
  std::condition_variable job_ended_;
};

overflow_keeper::overflow_keeper() : state_(std::make_unique<state>()) {}
overflow_keeper::overflow_keeper(overflow_keeper&& other) noexcept = default;
overflow_keeper::~overflow_keeper() = default;

void overflow_keeper::open(const run& owner) { state_->open(owner); }

std::shared_ptr<void> overflow_keeper::allocate(std::size_t size, std::size_t alignment) {
  return state_->allocate(size, alignment);
}

std::shared_ptr<overflow_batch> overflow_keeper::keep(overflow_batch batch, const typed_work& work) {
  // Not make_shared, whose memory the weak pointers would hold on to.
  std::shared_ptr<overflow_batch> kept = std::make_unique<overflow_batch>(std::move(batch));
  state_->keep(kept, work);
  return kept;
}

void overflow_keeper::relieve(const typed_work& work) { state_->relieve(work); }
void overflow_keeper::note_growth(std::size_t size) { state_->note_growth(size); }
std::size_t overflow_keeper::folders(std::size_t seats) const { return state_->folders(seats); }
std::size_t overflow_keeper::budget() const { return state_->budget(); }

}  // namespace numastream::detail
