#include "command/locality/job.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "command/locality/input_file.hpp"
#include "command/support/progress.hpp"
#include "numastream/numastream.hpp"

namespace numastream::command {
namespace {

// In vectors, so that it costs every source the same. A loop over bytes is vectorised in some pipelines only.
constexpr auto xor_into = [](digest& total, const digest& next) {
  using half [[gnu::vector_size(16), gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
  half* const halves = reinterpret_cast<half*>(total.data());
  halves[0] ^= reinterpret_cast<const half*>(next.data())[0];
  halves[1] ^= reinterpret_cast<const half*>(next.data())[1];
};

class job {
 public:
  job(const configuration& setup, const topology& machine, const dram_counters& counters)
      : setup_(setup),
        executor_({.affinity = setup.policy.affinity,
                   .stealing = setup.policy.stealing,
                   .workers = setup.policy.workers,
                   .placement = setup.policy.placement,
                   .topology = machine}),
        counters_(counters) {}

  run_result run(const input_file* file) && {
    const peak_memory peak;
    const auto integers = [this] { return range_closed(std::uint64_t{1}, setup_.count); };
    switch (setup_.source) {
      case source::array:
        process_array(load(integers));
        break;
      case source::heap:
        process_objects(
            load([&] { return integers().map([](std::uint64_t x) { return std::make_unique<std::uint64_t>(x); }); }));
        break;
      case source::generated:
        process(integers, nullptr);
        break;
      case source::file:
        process_array(load([&] { return from(file->open()); }));
        break;
      case source::stored:
        process([&] { return from(file->open()); }, nullptr);
        break;
    }
    result_.peak_bytes = peak.bytes();
    return std::move(result_);
  }

 private:
  template <class MakeStream>
  auto load(MakeStream make_stream) -> decltype(make_stream().to_array()) {
    const stopwatch watch;
    // The caller's array is filled by the caller alone, as Java's main thread does.
    auto array = setup_.policy.placement == placement::caller ? make_stream().on(executor_).sequential().to_array()
                                                              : make_stream().on(executor_).to_array();
    result_.load_seconds = watch.seconds();
    return array;
  }

  void process_array(const placed_array<std::uint64_t>& array) {
    process([&] { return from(array); }, [values = array.data()](std::uint64_t i) { return values[i]; });
  }

  void process_objects(const placed_array<std::unique_ptr<std::uint64_t>>& array) {
    process([&] { return from(array).map([](const std::unique_ptr<std::uint64_t>& object) { return *object; }); },
            [objects = array.data()](std::uint64_t i) { return *objects[i]; });
  }

  /// `value_at` is null for a source that is not in memory.
  void process(auto make_stream, auto value_at) {
    locality_report report;
    const std::optional<dram_reads> before = counters_.read();
    const stopwatch watch;
    result_.answer = apply_kernel(make_stream().on(executor_).measure(report), value_at);
    result_.process_seconds = watch.seconds();
    if (const std::optional<dram_reads> after = counters_.read(); before && after) {
      result_.dram = {after->local - std::min(before->local, after->local), after->remote - before->remote};
    }
    result_.reads = {report.traffic(), report.unknown_reasons()};
  }

  template <class Stream, class ValueAt>
  std::string apply_kernel(Stream integers, ValueAt value_at) const {
    if (setup_.kernel == kernel::sha256)
      return to_hex(std::move(integers).map(sha256).reduce(digest{}, xor_into, xor_into));
    if (setup_.kernel == kernel::openssl)
      return to_hex(std::move(integers).map(openssl_sha256).reduce(digest{}, xor_into, xor_into));
    if constexpr (!std::is_null_pointer_v<ValueAt>) {
      if (setup_.kernel == kernel::gather) {
        const auto gather = [value_at, count = setup_.count, window = gather_window()](std::uint64_t x) {
          return value_at(gather_partner(x - 1, count, window));
        };
        return std::to_string(std::move(integers).map(gather).reduce(std::uint64_t{0}, std::plus()));
      }
    }
    return std::to_string(std::move(integers).reduce(std::uint64_t{0}, std::plus()));
  }

  /// One node's share of the array. It is the same for every policy, so that all do the same reads.
  [[nodiscard]] std::uint64_t gather_window() const {
    const auto nodes =
        std::ranges::count_if(executor_.topology().nodes(), [](const node_info& node) { return !node.cpus.empty(); });
    return std::bit_floor(std::max<std::uint64_t>(setup_.count / static_cast<std::uint64_t>(nodes), 1));
  }

  const configuration& setup_;
  executor executor_;
  const dram_counters& counters_;
  run_result result_;
};

}  // namespace

run_result run_once(const configuration& setup, const topology& machine, const input_file* file,
                    const dram_counters& counters) {
  const cpu_meter meter(machine);
  run_result result = job(setup, machine, counters).run(file);
  result.cpu = meter.read();
  return result;
}

}  // namespace numastream::command
