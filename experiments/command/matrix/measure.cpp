#include "command/matrix/measure.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <bitset>
#include <fstream>
#include <future>
#include <random>
#include <utility>

#include "command/host/host.hpp"
#include "command/support/progress.hpp"
#include "command/support/text.hpp"
#include "numastream/numastream.hpp"

namespace numastream::command {
namespace {

constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20U;

// Two cache lines, since processors fetch a line's neighbour with it.
constexpr std::size_t words_per_link = 128 / sizeof(std::uint64_t);

/// The share of a mapping that lies on `node`. Unlike move_pages, this file can be read inside a container.
double share_on_node(std::span<const std::byte> mapping, int node) {
  const auto start = reinterpret_cast<std::uintptr_t>(mapping.data());
  const std::string key = fmt::format(" N{}=", node);
  std::uint64_t pages = 0;
  std::ifstream maps("/proc/self/numa_maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t found = line.find(key);
    if (std::stoull(line, nullptr, 16) - start >= mapping.size() || found == std::string::npos) continue;
    pages += std::stoull(line.substr(found + key.size()));
  }
  return static_cast<double>(pages * page_bytes()) / static_cast<double>(mapping.size());
}

/// Tries to pin the calling thread, and says whether it now runs only there.
bool pin_to(int cpu) {
  std::bitset<8192> mask;  // A cpu_set_t has room for only 1,024 CPUs.
  mask.set(static_cast<std::size_t>(cpu));
  sched_setaffinity(0, sizeof mask, reinterpret_cast<const cpu_set_t*>(&mask));
  return field_of("/proc/thread-self/status", "Cpus_allowed_list") == std::to_string(cpu);
}

/// Each load needs the one before it. Goes on from `at`, so that a later run does not find this one's lines cached.
double nanoseconds_per_load(std::span<const std::uint64_t> words, std::uint64_t& at) {
  const std::size_t loads = std::min<std::size_t>(words.size() / words_per_link, 1 << 20);
  const volatile std::uint64_t* const links = words.data();
  std::uint64_t next = at;
  const stopwatch watch;
  for (std::size_t i = 0; i < loads; ++i) next = links[next];
  const double seconds = watch.seconds();
  at = next;
  return seconds * 1e9 / static_cast<double>(loads);
}

/// A large node reads the buffer in a millisecond, of which waking its workers would be a good part. So it goes on.
double bytes_per_second(std::span<const std::uint64_t> words, const executor& readers) {
  const stopwatch watch;
  for (std::size_t bytes = words.size_bytes();; bytes += words.size_bytes()) {
    [[maybe_unused]] const volatile std::uint64_t sum = from(words).on(readers).reduce(std::uint64_t{0}, std::plus());
    if (const double seconds = watch.seconds(); seconds > 0.03) return static_cast<double>(bytes) / seconds;
  }
}

}  // namespace

std::uint64_t buffer_bytes_for(const topology& machine, int memory_node, std::optional<std::uint64_t> asked) {
  std::uint64_t wanted = std::uint64_t{256} << 20U;
  for (const node_info& node : machine.nodes()) wanted = std::max(wanted, 4 * last_level_cache_bytes(node.cpus));
  const std::uint64_t bytes =
      std::min({asked.value_or(wanted), machine.node(memory_node).memory_bytes / 4, free_memory_bytes() / 2});
  return std::max<std::uint64_t>(bytes / huge_page_bytes, 1) * huge_page_bytes;
}

void link_random_cycle(std::span<std::uint64_t> words, std::size_t stride) {
  const std::size_t links = words.size() / stride;
  for (std::size_t i = 0; i < links; ++i) words[i * stride] = i * stride;
  // Sattolo's shuffle, which never swaps an item with itself, leaves a single cycle.
  std::mt19937_64 random(links);
  for (std::size_t i = links - 1; i > 0; --i) std::swap(words[i * stride], words[random() % i * stride]);
}

matrix_cell measure_cell(const topology& machine, int cpu_node, int memory_node, std::uint64_t bytes,
                         std::uint64_t runs) {
  const std::vector<int>& cpus = machine.node(cpu_node).cpus;
  const auto team_of = [&](std::size_t workers) {
    return executor(
        {.affinity = affinity::core, .workers = workers, .cpus = format_cpu_list(cpus), .topology = machine});
  };
  const executor one_thread = team_of(1);
  const executor whole_node = team_of(cpus.size());

  placed_array<std::uint64_t> buffer =
      range(0U, bytes / sizeof(std::uint64_t)).on(whole_node).to_array(placement::on_node(memory_node));
  // With a flag of its own, the kernel lists the mapping apart from its neighbours.
  madvise(buffer.data(), bytes, MADV_DONTDUMP);
  const std::span words(buffer.data(), buffer.size());
  link_random_cycle(words, words_per_link);

  matrix_cell cell{cpu_node, memory_node, bytes};
  const auto refused = [&](std::string why) {
    return matrix_cell{cpu_node, memory_node, bytes, {}, {}, {}, std::move(why)};
  };
  std::uint64_t at = 0;
  // Run 0 warms up.
  for (std::uint64_t run = 0; run <= runs && interruption() == 0; ++run) {
    const cpu_meter meter(machine);
    const double alone = bytes_per_second(words, one_thread);
    const double together = bytes_per_second(words, whole_node);
    // On a thread of its own, so that this one keeps its CPUs.
    const auto [pinned, latency] = std::async(std::launch::async, [&] {
                                     const bool is_pinned = pin_to(cpus.front());
                                     return std::pair(is_pinned, nanoseconds_per_load(words, at));
                                   }).get();
    const cpu_use used = meter.read();

    if (machine.nodes().size() > 1 && !pinned) return refused("threads cannot be pinned");
    if (const double share = share_on_node(std::as_bytes(words), memory_node); share < 0.99) {
      return refused(
          fmt::format("the kernel shows only {} of the buffer on node {}", format_share(share), memory_node));
    }
    if (run == 0) continue;
    cell.latency_nanoseconds.push_back(latency);
    cell.thread_bytes_per_second.push_back(alone);
    cell.node_bytes_per_second.push_back(together);
    cell.cpu.push_back(used);
  }
  return cell.latency_nanoseconds.empty() ? refused("interrupted") : cell;
}

}  // namespace numastream::command
