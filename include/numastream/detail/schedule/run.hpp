#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/detail/machine/room.hpp"
#include "numastream/detail/machine/slab.hpp"
#include "numastream/detail/schedule/block_plan.hpp"
#include "numastream/detail/schedule/supervision.hpp"
#include "numastream/executor.hpp"
#include "numastream/progress.hpp"

namespace numastream {
class locality_report;
}

namespace numastream::detail {

class progress_meter;
class rank_link;
class run_meters;
struct supervision;
using progress_callback = std::function<void(const progress_report&)>;

/// What a stream's controls have set.
struct run_settings {
  std::optional<numastream::executor> executor;
  std::optional<placement> result_placement;
  locality_report* report = nullptr;
  std::string name;
  std::size_t grain = 0;
  bool sequential = false;
  bool unordered = false;
  std::shared_ptr<const detail::supervision> supervision{};  ///< Null without tokens or progress.
  std::shared_ptr<rank_link> ranks{};                        ///< Null without `across`.

  void stop_on(std::stop_token token);
  void report_progress(progress_callback callback);
  void draw_progress();
  void add_supervision(const detail::supervision& other);

  /// Takes from `other` whatever is not set here, when two streams become one.
  void complete_from(const run_settings& other);
};

/// The rows of a report.
namespace phase_names {
inline constexpr std::string_view read = "read";
inline constexpr std::string_view exchange = "exchange";
inline constexpr std::string_view sort_parts = "sort parts";
inline constexpr std::string_view result = "result";
}  // namespace phase_names

/// One call of a terminal: one pass over the blocks, after one for each barrier.
class run {
 public:
  using locator = function_ref<home(std::size_t position)>;
  /// False cuts the run short: later blocks are abandoned, and what they throw is dropped.
  using block_work = function_ref<bool(const block&)>;

  /// Gives the passes that its thread makes, and the time between them, a row of the report. Inside a pass it does
  /// nothing.
  class phase {
   public:
    phase(const run& owner, std::string_view name);
    phase(const phase&) = delete;
    phase& operator=(const phase&) = delete;
    ~phase();

   private:
    run_meters* meters_;
    std::string_view outer_;
  };

  /// The same thread must destroy it.
  explicit run(const run_settings& settings);
  run(const run&) = delete;
  run& operator=(const run&) = delete;
  ~run();

  /// For the library's own passes, such as moving results: the same workers, but no grain and no progress.
  [[nodiscard]] run internal() const noexcept { return {*this, ranks_, is_inner_}; }
  /// The same, with these ranks or none.
  [[nodiscard]] run internal(rank_link* ranks) const noexcept { return {*this, ranks, is_inner_}; }
  /// For a stream that runs inside one of this run's blocks. It is not measured, and keeps its arrays on its own node.
  [[nodiscard]] run inner() const noexcept { return {*this, nullptr, true}; }

  /// How many values `block::seat` can take.
  [[nodiscard]] std::size_t seats() const noexcept { return seats_; }
  [[nodiscard]] const worker_layout& layout() const noexcept;
  [[nodiscard]] const run_settings& settings() const noexcept { return settings_; }
  /// Null in one process, and in an inner run. Only `rounds` deals blocks to ranks: every other pass is local.
  [[nodiscard]] rank_link* ranks() const noexcept { return ranks_; }
  [[nodiscard]] bool is_internal() const noexcept { return internal_; }
  /// For what the calling thread does with pages and results.
  [[nodiscard]] traffic_log traffic() const noexcept;

  [[nodiscard]] stop_check stop() const noexcept;
  /// Lets a source count the progress of the next pass itself, from its `open`.
  [[nodiscard]] progress_counter count_progress(std::optional<std::uint64_t> total, progress_unit unit) const;
  /// Has the destructor call `action`, which must not throw.
  void at_end(std::function<void()> action) const;

  [[nodiscard]] block_plan plan(const extent& positions, block_order order) const noexcept {
    return {positions, order, internal_ ? 0 : settings_.grain};
  }

  /// Runs every block, and returns when no worker is left in one. Rethrows what a block threw, or `cancelled`.
  void execute(const block_plan& blocks, locator home_of, block_work work) const;
  /// Runs `task(i)` for each `i` below `count`, as an internal pass.
  void for_each_task(std::size_t count, function_ref<void(std::size_t)> task) const;
  /// The same for `task(i, seat)`.
  void for_each_task(std::size_t count, function_ref<void(std::size_t, std::size_t)> task) const;
  /// The same, on the node that is `home_of(i)`.
  void for_each_task_near(std::size_t count, locator home_of, function_ref<void(std::size_t, std::size_t)> task) const;

  /// True if all workers take part, pinned, and each node's take its own blocks first.
  [[nodiscard]] bool follows_homes() const noexcept;
  /// True if an array that is placed `where` gets stripes on several nodes, of the library's choosing.
  [[nodiscard]] bool chooses_stripes(std::optional<placement> where) const noexcept;
  /// The nodes of `count` pieces that lie end to end. Empty unless `is_evenly_spread` holds for them.
  [[nodiscard]] std::vector<stripe> find_stripes(std::size_t count, function_ref<std::size_t(std::size_t)> end_of,
                                                 locator home_of_piece, std::size_t least_length) const;
  /// The same for `size` positions, where a block must fit in a stripe.
  [[nodiscard]] std::vector<stripe> find_stripes(std::size_t size, locator home_of) const;

  /// Room for `count` elements, placed as the executor says unless `where` is given.
  template <class T>
  [[nodiscard]] placed_memory allocate(std::size_t count, std::optional<placement> where = std::nullopt) const {
    require_room_for(count, sizeof(T));
    return {count, sizeof(T), alignof(T), placement_for(where), layout()};
  }
  /// The same for a result, which by default lies beside what it is made from. `find()` gives the stripes of that.
  [[nodiscard]] placed_memory allocate_beside(std::size_t count, std::size_t size, std::size_t alignment,
                                              std::optional<placement> where,
                                              function_ref<std::vector<stripe>()> find) const;
  /// Scratch memory on the calling worker's node, unless the process's memory policy says otherwise.
  [[nodiscard]] slab allocate_slab(std::size_t bytes) const {
    return {bytes, placement_for(placement::caller), layout()};
  }

 private:
  friend class rounds;

  run(const run& outer, rank_link* ranks, bool is_inner) noexcept;

  static void require_room_for(std::size_t count, std::size_t size);
  /// Null unless this run reports its progress.
  [[nodiscard]] progress_meter* progress() const noexcept;
  void run_pass(const block_plan& blocks, locator home_of, block_work work) const;
  [[nodiscard]] placement placement_for(std::optional<placement> asked) const noexcept;

  const run_settings& settings_;
  const executor_state& executor_;
  std::size_t seats_;
  rank_link* ranks_;
  bool internal_ = false;
  bool is_inner_ = false;
  std::unique_ptr<run_meters> own_meters_;
  run_meters* meters_;  // Null unless the run is measured. Internal runs share their outer run's.
  std::unique_ptr<supervisor> own_supervisor_;
  supervisor* supervisor_;  // Internal runs share their outer run's.
  mutable std::vector<std::function<void()>> end_actions_;
};

/// One `T` for each seat of a run, on cache lines of its own. Copies start empty.
template <class T>
class per_seat {
 public:
  per_seat() = default;
  explicit per_seat(const run& owner) : slots_(owner.seats()) {}
  per_seat(const per_seat& /*other*/) noexcept {}
  per_seat(per_seat&&) noexcept = default;
  per_seat& operator=(const per_seat&) = delete;
  per_seat& operator=(per_seat&&) noexcept = default;
  ~per_seat() = default;

  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }
  T& operator[](std::size_t seat) noexcept { return slots_[seat].value; }

 private:
  // Padding instead of alignas, because aligned allocation would double the cost of a small run.
  struct slot {
    T value{};
    std::byte padding[64];  // NOLINT(modernize-avoid-c-arrays)
  };

  std::vector<slot> slots_;
};

/// A `T` for each seat that asks for one. Its own worker makes it, so it lies on that worker's node.
template <class T>
class made_per_seat {
 public:
  explicit made_per_seat(const run& owner) : made_(owner.seats()) {}

  /// The seat's own, which is made from `args` if it has none.
  template <class... Args>
  T& of(std::size_t seat, Args&&... args) {
    if (!made_[seat]) made_[seat] = std::make_unique<padded>(std::forward<Args>(args)...);
    return made_[seat]->value;
  }
  /// Null if the seat has none.
  [[nodiscard]] T* find(std::size_t seat) const noexcept { return made_[seat] ? &made_[seat]->value : nullptr; }
  [[nodiscard]] std::size_t size() const noexcept { return made_.size(); }
  void clear() noexcept { std::fill(made_.begin(), made_.end(), nullptr); }
  /// The same with all workers, which first call `finish` for each.
  template <class Finish>
  void clear(const run& owner, const Finish& finish) {
    owner.for_each_task(size(), [&](std::size_t seat) {
      if (made_[seat]) finish(made_[seat]->value, seat);
      made_[seat].reset();
    });
  }

 private:
  struct alignas(64) alignas(T) padded {
    template <class... Args>
    explicit padded(Args&&... args) : value(std::forward<Args>(args)...) {}
    T value;
  };

  std::vector<std::unique_ptr<padded>> made_;
};

}  // namespace numastream::detail
