#include "sort/range_sort.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "numastream/detail/exchange/exchange.hpp"
#include "sort/chunks.hpp"
#include "sort/item_writers.hpp"
#include "sort/key_ranges.hpp"

namespace numastream::detail {
namespace {

// Ranges then vary by about a quarter.
constexpr std::size_t samples_per_range = 16;
constexpr std::size_t cost_within_cache = std::size_t{512} << 10U;
constexpr std::size_t least_allowance = std::size_t{64} << 10U;

struct range_plan {
  std::size_t ranges;
  std::size_t own_samples;
  std::size_t range_cost;  ///< On average.
};

/// `allowance` is what one worker may use to sort a range. Collective.
range_plan plan_ranges(const sort_input& in, std::size_t allowance, rank_link* ranks) {
  const auto total_of = [&](std::size_t own) { return ranks != nullptr ? ranks->count(own).total : own; };
  const std::size_t cost = std::max<std::size_t>(total_of(in.cost()), 1);
  const std::size_t workers = total_of(in.owner().seats());
  const std::size_t most = std::max(exchange::most_partitions(in.share(), in.owner()), 4 * workers);
  // Reading a range in short pieces is slow, but less so than splitting it again.
  const std::size_t to_fit_memory = std::min(cost / (allowance / 4), 4 * most);
  const std::size_t to_fit_cache = std::min(cost / cost_within_cache, most);
  std::size_t ranges = std::clamp<std::size_t>(std::max(to_fit_memory, to_fit_cache), 2, exchange::partition_limit / 2);
  if (ranks != nullptr) {
    ranges = std::ranges::min(ranks->all_gather(ranges));
    ranges = (ranges + ranks->size() - 1) / ranks->size() * ranks->size();
  }
  const double own_part = static_cast<double>(in.cost()) / static_cast<double>(cost);
  return {.ranges = ranges,
          .own_samples = static_cast<std::size_t>(own_part * static_cast<double>(samples_per_range * ranges)),
          .range_cost = cost / ranges};
}

/// One worker's partitioner, which follows the positions of the items that the worker adds.
struct range_finder {
  void operator()(item_span items, std::uint16_t* partitions) const {
    ranges->classify(items, std::exchange(position, position + items.size), partitions);
  }

  const key_ranges* ranges = nullptr;
  mutable std::size_t position = 0;
};

void scatter_pages(sort_input& in, std::span<const std::size_t> positions, const key_ranges& ranges,
                   const sort_rules& rules, exchange& out) {
  // The exchange writes adjacent pages to disk as one, so each task takes a long run of them.
  const std::size_t tasks = std::min(in.page_count(), 8 * in.owner().seats());
  const auto first_page = [&](std::size_t task) { return task * in.page_count() / tasks; };
  std::vector<home> homes(tasks);
  for (std::size_t task = 0; task < tasks; ++task) homes[task] = in.home_of(first_page(task));
  per_seat<range_finder> finders(in.owner());
  item_writers writers(out, rules);
  in.owner().for_each_task_near(
      tasks, [&](std::size_t task) { return homes[task]; },
      [&](std::size_t task, std::size_t seat) {
        item_writer& writer = writers.of(seat, finders[seat]);
        page_reader reader;
        for (std::size_t index = first_page(task), next = endless; index < first_page(task + 1); ++index) {
          in.owner().stop()();
          if (positions[index] != next) {
            writer.builder().restart_at(positions[index]);
            finders[seat] = {&ranges, positions[index]};
          }
          const item_span items = in.read_whole(index, reader);
          next = positions[index] + items.size;
          writer.add(items);
          in.release(index);
        }
      });
  writers.finish();
}

/// Empties the input into an exchange with a partition for each key range. Collective.
void scatter(std::unique_ptr<sort_input> in, const range_plan& plan, const sort_rules& rules, rank_link* ranks,
             exchange& out) {
  const run::phase exchanging(out.owner(), phase_names::exchange);
  {
    const std::vector<std::size_t> positions = in->page_positions(ranks);
    const sample drawn(*in, positions, plan.own_samples, rules, ranks);
    scatter_pages(*in, positions, key_ranges(drawn, plan.ranges, in->type(), rules), rules, out);
  }
  in.reset();
  ranks != nullptr ? out.deliver() : out.deliver_here();
}

/// Sorts ranges on the calling worker.
class range_sorter {
 public:
  range_sorter(const sort_rules& rules, std::size_t working_bytes, const run& owner, item_writer& out)
      : rules_(rules), working_bytes_(working_bytes), alone_(owner.inner()), out_(out) {}

  /// `whole` is the size of the range that was split into those of `from`.
  void sort(const exchange& from, std::size_t range, std::size_t allowance, std::size_t whole = endless) {
    memory_share share(from.share(), allowance);
    std::unique_ptr<sort_input> in = load(from, range, share);
    const std::size_t size = in->size();
    if (size == 0 || in->try_to_sort([&](const sort_source& all) { rules_.sort_into(all, alone_, out_); })) return;
    // Only an order that contradicts itself can leave a range whole, and then any result will do.
    if (size == 1 || size == whole) return pass_on(*in);

    in->leave_room();
    const range_plan plan = plan_ranges(*in, allowance, nullptr);
    exchange smaller({from.kinds(), "sorted"}, plan.ranges, share, alone_);
    scatter(std::move(in), plan, rules_, nullptr, smaller);
    const std::size_t left = std::max(allowance - std::min(share.used(), allowance / 2), least_allowance);
    for (std::size_t each = 0; each < plan.ranges; ++each) sort(smaller, each, left, size);
  }

 private:
  std::unique_ptr<sort_input> load(const exchange& from, std::size_t range, memory_share& share) const {
    auto in = std::make_unique<sort_input>(from.kinds(), working_bytes_, share, alone_);
    const std::unique_ptr<item_writer> writer = rules_.make_writer(*in, 0, all_in_one_partition);
    page_reader reader;
    from.read(range, reader, [&](item_span items) { writer->add(items); });
    writer->builder().close();
    in->seal();
    return in;
  }

  void pass_on(const sort_input& in) {
    page_reader reader;
    for (std::size_t index = 0; index < in.page_count(); ++index) out_.add(in.read(index, reader));
  }

  const sort_rules& rules_;
  std::size_t working_bytes_;
  run alone_;
  item_writer& out_;
};

}  // namespace

void sort_by_ranges(std::unique_ptr<sort_input> in, const sort_rules& rules, rank_link* ranks, page_list& out) {
  memory_share& share = in->share();
  const std::size_t working_bytes = in->working_bytes();
  const std::size_t seats = in->owner().seats();
  const std::size_t size = in->size();
  in->leave_room();

  // The workers get up to half of the memory, and the rest is for the pages that they read and write. They ask for
  // less where ranges are small, so that those pages can stay in memory.
  const std::size_t most = std::max(share.limit() / 2 / seats, least_allowance);
  const range_plan plan = plan_ranges(*in, most, ranks);
  const std::size_t allowance = std::clamp(4 * plan.range_cost, std::max(most / 4, least_allowance), most);
  const memory_charge reserved(&share, allowance * seats);

  exchange by_range({.kinds = in->kinds(), .stage = "sorted", .ranks_interleave = true}, plan.ranges, share,
                    in->owner());
  scatter(std::move(in), plan, rules, ranks, by_range);
  const run::phase sorting(by_range.owner(), phase_names::sort_parts);
  item_writers writers(out, rules);
  by_range.for_each_partition(
      [&](std::size_t range, std::size_t seat) {
        writers.of(seat).builder().restart_at(range);
        range_sorter(rules, working_bytes, by_range.owner(), writers.of(seat)).sort(by_range, range, allowance);
      },
      size);
  writers.finish();
  out.seal();
}

}  // namespace numastream::detail
