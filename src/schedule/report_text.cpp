#include <array>
#include <iomanip>
#include <ostream>
#include <set>
#include <sstream>

#include "numastream/locality_report.hpp"

namespace numastream {
namespace {

std::string size_text(std::uint64_t bytes) {
  constexpr std::array<const char*, 5> units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  std::ostringstream text;
  text << std::fixed << std::setprecision(unit == 0 ? 0 : 1) << value << ' ' << units[unit];
  return text.str();
}

void print_totals(std::ostream& out, const locality_report& report) {
  const auto line = [&](const char* label, std::uint64_t bytes) {
    out << label << std::setw(11) << size_text(bytes) << std::setw(7)
        << 100.0 * static_cast<double>(bytes) / static_cast<double>(report.total_bytes()) << "%\n";
  };
  line("  local  ", report.local_bytes());
  line("  remote ", report.remote_bytes());
  line("  unknown", report.unknown_bytes());
  for (const auto& [reason, bytes] : report.unknown_reasons())
    out << "    " << size_text(bytes) << ": " << reason << '\n';
}

void print_phases(std::ostream& out, const locality_report& report) {
  out << "  phase            read    written      local     remote    unknown   work ms  chain ms\n";
  for (const locality_report::phase& row : report.phases()) {
    out << "  " << std::left << std::setw(10) << row.name << std::right;
    for (const std::uint64_t bytes :
         {row.read_bytes, row.written_bytes, row.local_bytes, row.remote_bytes, row.unknown_bytes}) {
      out << std::setw(11) << size_text(bytes);
    }
    out << std::setw(10) << row.work_seconds * 1e3 << std::setw(10) << row.chain_seconds * 1e3 << '\n';
  }
  out << "  parallelism " << report.parallelism() << ": " << report.work_seconds() * 1e3
      << " ms of work, with a longest chain of " << report.chain_seconds() * 1e3 << " ms\n";
}

void print_traffic(std::ostream& out, const locality_report& report) {
  std::set<int> readers;
  std::set<int> holders;
  for (const auto& [nodes, bytes] : report.traffic()) {
    readers.insert(nodes.first);
    holders.insert(nodes.second);
  }
  out << "  worker node \\ memory node";
  for (const int holder : holders) out << std::setw(11) << holder;
  for (const int reader : readers) {
    out << '\n' << std::setw(13) << reader << std::setw(14) << "";
    for (const int holder : holders) out << std::setw(11) << size_text(report.bytes(reader, holder));
  }
  out << '\n';
}

void print_workers(std::ostream& out, const locality_report& report) {
  out << "  worker  node    blocks    steals   busy ms\n";
  for (std::size_t i = 0; i < report.workers().size(); ++i) {
    const locality_report::worker_activity& worker = report.workers()[i];
    out << std::setw(8) << i << std::setw(6) << (worker.node == no_node ? "any" : std::to_string(worker.node))
        << std::setw(10) << worker.blocks << std::setw(10) << worker.steals << std::setw(10)
        << worker.busy_seconds * 1e3 << '\n';
  }
}

void print_ranks(std::ostream& out, const locality_report& report) {
  out << "    rank  workers      local     remote    unknown        ms  host:CPUs\n";
  for (const rank_locality& row : report.ranks()) {
    out << std::setw(8) << row.rank << std::setw(9) << row.workers << std::setw(11) << size_text(row.local_bytes)
        << std::setw(11) << size_text(row.remote_bytes) << std::setw(11) << size_text(row.unknown_bytes)
        << std::setw(10) << row.seconds * 1e3 << "  " << row.host << ':' << row.cpus << '\n';
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const locality_report& report) {
  // A stream of its own leaves the caller's formatting flags alone.
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << "Locality of " << report.runs()
       << (report.runs() == 1 ? " run, " : " runs, ") << report.seconds() * 1e3 << " ms"
       << (report.simulated() ? " (simulated: the plan, not a measurement)\n" : "\n");
  for (const locality_report::policy& policy : report.policies()) {
    text << "  affinity " << to_string(policy.affinity) << ", stealing " << to_string(policy.stealing)
         << ", placement of new arrays " << to_string(policy.placement) << ", workers " << policy.workers << ", CPUs "
         << policy.cpus << ", memory policy " << policy.memory_policy << '\n';
  }
  if (report.distances_assumed()) text << "  distances between nodes are assumed: the machine gives none\n";
  if (report.total_bytes() > 0) {
    print_totals(text, report);
  } else {
    text << "  no memory or file was read or written\n";
  }
  if (!report.phases().empty()) print_phases(text, report);
  if (!report.traffic().empty()) print_traffic(text, report);
  if (!report.workers().empty()) print_workers(text, report);
  if (!report.ranks().empty()) print_ranks(text, report);
  return out << text.str() << "  Covers " << locality_report::coverage << ".\n";
}

}  // namespace numastream
