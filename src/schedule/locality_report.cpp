#include "numastream/locality_report.hpp"

#include <algorithm>

namespace numastream {
namespace {

std::uint64_t bytes_where(const locality_report& report, bool local) noexcept {
  std::uint64_t total = 0;
  for (const auto& [nodes, bytes] : report.traffic()) total += (nodes.first == nodes.second) == local ? bytes : 0;
  return total;
}

double total_of(const std::vector<locality_report::phase>& phases, double locality_report::phase::* seconds) noexcept {
  double total = 0;
  for (const locality_report::phase& each : phases) total += each.*seconds;
  return total;
}

void add_row(std::vector<rank_locality>& rows, const rank_locality& added) {
  const auto row = std::ranges::find(rows, added.rank, &rank_locality::rank);
  if (row == rows.end()) return rows.push_back(added);
  row->local_bytes += added.local_bytes;
  row->remote_bytes += added.remote_bytes;
  row->unknown_bytes += added.unknown_bytes;
  row->seconds += added.seconds;
}

}  // namespace

std::uint64_t locality_report::local_bytes() const noexcept { return bytes_where(*this, true); }
std::uint64_t locality_report::remote_bytes() const noexcept { return bytes_where(*this, false); }

std::uint64_t locality_report::unknown_bytes() const noexcept {
  std::uint64_t total = 0;
  for (const auto& [reason, bytes] : unknown_) total += bytes;
  return total;
}

std::optional<double> locality_report::local_share() const noexcept {
  const std::uint64_t known = local_bytes() + remote_bytes();
  if (known == 0) return std::nullopt;
  return static_cast<double>(local_bytes()) / static_cast<double>(known);
}

std::uint64_t locality_report::bytes(int worker_node, int memory_node) const noexcept {
  const auto found = traffic_.find({worker_node, memory_node});
  return found != traffic_.end() ? found->second : 0;
}

double locality_report::work_seconds() const noexcept { return total_of(phases_, &phase::work_seconds); }
double locality_report::chain_seconds() const noexcept { return total_of(phases_, &phase::chain_seconds); }
double locality_report::parallelism() const noexcept {
  return chain_seconds() > 0 ? work_seconds() / chain_seconds() : 1;
}

locality_report::phase& locality_report::phase_named(std::string_view name) {
  const auto found = std::ranges::find(phases_, name, &phase::name);
  return found != phases_.end() ? *found : phases_.emplace_back(phase{.name = std::string(name)});
}

locality_report& locality_report::operator+=(const locality_report& other) {
  for (const phase& added : other.phases_) {
    phase& own = phase_named(added.name);
    own.read_bytes += added.read_bytes;
    own.written_bytes += added.written_bytes;
    own.local_bytes += added.local_bytes;
    own.remote_bytes += added.remote_bytes;
    own.unknown_bytes += added.unknown_bytes;
    own.work_seconds += added.work_seconds;
    own.chain_seconds += added.chain_seconds;
  }
  for (const auto& [nodes, bytes] : other.traffic_) traffic_[nodes] += bytes;
  for (const auto& [reason, bytes] : other.unknown_) unknown_[reason] += bytes;
  for (std::size_t i = 0; i < other.workers_.size(); ++i) {
    const worker_activity& added = other.workers_[i];
    if (i == workers_.size()) workers_.push_back({.node = added.node});
    // Runs on different executors may seat the same worker on different nodes.
    if (workers_[i].node != added.node) workers_[i].node = no_node;
    workers_[i].blocks += added.blocks;
    workers_[i].steals += added.steals;
    workers_[i].busy_seconds += added.busy_seconds;
  }
  for (const policy& used : other.policies_) {
    if (std::ranges::find(policies_, used) == policies_.end()) policies_.push_back(used);
  }
  for (const rank_locality& row : other.ranks_) add_row(ranks_, row);
  runs_ += other.runs_;
  seconds_ += other.seconds_;
  simulated_ |= other.simulated_;
  distances_assumed_ |= other.distances_assumed_;
  return *this;
}

}  // namespace numastream
