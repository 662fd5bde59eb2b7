#include "schedule/team_queues.hpp"

#include <utility>

namespace numastream::detail {

team_queues::team_queues(std::size_t first, std::span<const std::size_t> team_of, std::size_t teams)
    : first_(first), queues_(teams), offsets_(team_of.size()) {
  for (const std::size_t team : team_of) ++queues_[team].end;
  for (std::size_t start = 0; block_queue & each : queues_) {
    each.next = start;
    start += std::exchange(each.end, start);
  }
  for (std::size_t i = 0; i < team_of.size(); ++i) offsets_[queues_[team_of[i]].end++] = static_cast<std::uint32_t>(i);
}

}  // namespace numastream::detail
