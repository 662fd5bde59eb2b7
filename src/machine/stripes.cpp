#include "numastream/detail/machine/stripes.hpp"

#include <map>

namespace numastream::detail {

std::vector<stripe> deal_stripes(std::size_t size, std::size_t block, const worker_layout& layout, std::size_t most) {
  const std::size_t teams = layout.teams().size();
  std::size_t cycle = block <= size / layout.workers().size() ? block * layout.workers().size() : size;
  while (cycle < size / std::max<std::size_t>(most / teams, 1)) cycle *= 2;
  std::vector<stripe> stripes;
  for (std::size_t start = 0; start < size;) {
    const std::size_t length = std::min(cycle, size - start);
    for (std::size_t team = 0; team < teams; ++team) {
      extend(stripes, start + layout.part_start(team + 1, length), layout.teams()[team].node);
    }
    start += length;
  }
  return stripes;
}

void extend(std::vector<stripe>& stripes, std::size_t end, int node) {
  if (end == (stripes.empty() ? 0 : stripes.back().end)) return;
  if (stripes.empty() || stripes.back().node != node) return stripes.push_back({end, node});
  stripes.back().end = end;
}

bool is_evenly_spread(std::span<const stripe> stripes, std::size_t least_length, const worker_layout& layout) {
  if (stripes.empty() || stripes.back().end / stripes.size() < least_length) return false;
  const std::size_t size = stripes.back().end;
  std::map<int, double> room;  // By memory node.
  for (const worker_layout::team& team : layout.teams()) {
    const double share = static_cast<double>(team.size) / static_cast<double>(layout.workers().size());
    room[layout.machine().nearest_memory(team.node)] += 1.25 * share * static_cast<double>(size);
  }
  for (std::size_t i = 0, start = 0; i < stripes.size(); start = stripes[i++].end) {
    double& left = room[stripes[i].node];
    left -= static_cast<double>(stripes[i].end - start);
    if (left < 0) return false;
  }
  return true;
}

}  // namespace numastream::detail
