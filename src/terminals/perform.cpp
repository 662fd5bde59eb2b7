#include "numastream/detail/terminals/perform.hpp"

#include <unistd.h>

#include <array>

#include "numastream/detail/memory/serialise.hpp"
#include "numastream/locality_report.hpp"

namespace numastream::detail {

/// Brings the ranks' reports of one run together.
class rank_reports {
 public:
  static locality_report combine(rank_link& link, const locality_report& own) {
    bytes out;
    put(out, row_of(own, link.rank()));
    put(out, own.traffic_);
    put(out, own.unknown_);
    put(out, own.workers_);
    put(out, own.phases_);
    put(out, own.simulated_);
    put(out, own.distances_assumed_);
    const locality_report::policy& used = own.policies_.front();
    put(out, std::tuple(used.affinity, used.stealing, used.placement));
    put(out, used.memory_policy);

    locality_report all;
    const delivery arrived = link.all_gather({chunk_of(out)});
    std::vector<locality_report::worker_activity> workers;
    double seconds = 0;
    for (chunk in : arrived.chunks) {
      locality_report one;
      const rank_locality& row = one.ranks_.emplace_back(take<rank_locality>(in));
      one.traffic_ = take<decltype(one.traffic_)>(in);
      one.unknown_ = take<decltype(one.unknown_)>(in);
      std::ranges::copy(take<decltype(workers)>(in), std::back_inserter(workers));
      one.phases_ = take<decltype(one.phases_)>(in);
      // Ranks work side by side, and wait for each other, so their chains are about equally long.
      for (locality_report::phase& each : one.phases_) each.chain_seconds /= static_cast<double>(link.size());
      one.simulated_ = take<bool>(in);
      one.distances_assumed_ = take<bool>(in);
      const auto [affine, steal, place] = take<std::tuple<affinity, stealing, placement>>(in);
      one.policies_.push_back({affine, steal, place, row.workers, row.cpus, take<std::string>(in)});
      seconds = std::max(seconds, row.seconds);
      all += one;
    }
    all.workers_ = std::move(workers);
    all.runs_ = 1;
    all.seconds_ = seconds;
    return all;
  }

 private:
  static rank_locality row_of(const locality_report& own, std::size_t rank) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return {.rank = static_cast<int>(rank),
            .host = host.data(),
            .cpus = own.policies().front().cpus,
            .workers = own.policies().front().workers,
            .local_bytes = own.local_bytes(),
            .remote_bytes = own.remote_bytes(),
            .unknown_bytes = own.unknown_bytes(),
            .seconds = own.seconds()};
  }
};

void run_together(const run_settings& settings, function_ref<void(const run&)> job) {
  rank_link& link = *settings.ranks;
  link.together([&] {
    // If any rank wants a report, all contribute to it.
    const bool measured = link.count(settings.report != nullptr ? 1 : 0).total > 0;
    locality_report own;
    run_settings on_this_rank = settings;
    on_this_rank.executor = settings.executor.value_or(link.own_executor());
    if (link.count(settings.executor ? 1 : 0).total > 0)
      on_this_rank.executor = link.own_part_of(*on_this_rank.executor);
    on_this_rank.report = measured ? &own : nullptr;
    job(run(on_this_rank));
    if (!measured) return;
    const locality_report all = rank_reports::combine(link, own);
    if (settings.report != nullptr) *settings.report += all;
  });
}

}  // namespace numastream::detail
