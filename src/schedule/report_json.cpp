#include "schedule/report_json.hpp"

namespace numastream {
namespace detail {

using json = nlohmann::ordered_json;

json report_json(const locality_report& report) {
  json policies = json::array();
  for (const locality_report::policy& policy : report.policies()) {
    policies.push_back({{"affinity", to_string(policy.affinity)},
                        {"stealing", to_string(policy.stealing)},
                        {"placement", to_string(policy.placement)},
                        {"workers", policy.workers},
                        {"cpus", policy.cpus},
                        {"memory_policy", policy.memory_policy}});
  }
  json traffic = json::array();
  for (const auto& [nodes, bytes] : report.traffic()) {
    traffic.push_back({{"worker_node", nodes.first}, {"memory_node", nodes.second}, {"bytes", bytes}});
  }
  json unknown = json::array();
  for (const auto& [reason, bytes] : report.unknown_reasons())
    unknown.push_back({{"reason", reason}, {"bytes", bytes}});
  json workers = json::array();
  for (const locality_report::worker_activity& worker : report.workers()) {
    workers.push_back({{"node", worker.node},
                       {"blocks", worker.blocks},
                       {"steals", worker.steals},
                       {"busy_seconds", worker.busy_seconds}});
  }
  json ranks = json::array();
  for (const rank_locality& row : report.ranks()) {
    ranks.push_back({{"rank", row.rank},
                     {"host", row.host},
                     {"cpus", row.cpus},
                     {"workers", row.workers},
                     {"local_bytes", row.local_bytes},
                     {"remote_bytes", row.remote_bytes},
                     {"unknown_bytes", row.unknown_bytes},
                     {"seconds", row.seconds}});
  }
  json phases = json::array();
  for (const locality_report::phase& row : report.phases()) {
    phases.push_back({{"name", row.name},
                      {"read_bytes", row.read_bytes},
                      {"written_bytes", row.written_bytes},
                      {"local_bytes", row.local_bytes},
                      {"remote_bytes", row.remote_bytes},
                      {"unknown_bytes", row.unknown_bytes},
                      {"work_seconds", row.work_seconds},
                      {"chain_seconds", row.chain_seconds}});
  }
  const std::optional<double> share = report.local_share();
  return {{"schema_version", locality_report::schema_version},
          {"simulated", report.simulated()},
          {"distances_assumed", report.distances_assumed()},
          {"covers", locality_report::coverage},
          {"runs", report.runs()},
          {"seconds", report.seconds()},
          {"work_seconds", report.work_seconds()},
          {"chain_seconds", report.chain_seconds()},
          {"parallelism", report.parallelism()},
          {"policies", policies},
          {"local_bytes", report.local_bytes()},
          {"remote_bytes", report.remote_bytes()},
          {"unknown_bytes", report.unknown_bytes()},
          {"local_share", share ? json(*share) : json()},
          {"by_phase", phases},
          {"traffic", traffic},
          {"unknown", unknown},
          {"workers", workers},
          {"ranks", ranks}};
}

std::string json_text(const json& json) { return json.dump(2, ' ', false, json::error_handler_t::replace); }

}  // namespace detail

std::string locality_report::to_json() const { return detail::json_text(detail::report_json(*this)); }

}  // namespace numastream
