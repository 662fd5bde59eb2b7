#include "numastream/detail/schedule/rank_link.hpp"

#include <algorithm>
#include <numeric>

namespace numastream::detail {
namespace {

std::vector<std::size_t> ranks_below(std::size_t end) {
  std::vector<std::size_t> ranks(end);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

}  // namespace

tally rank_link::count(std::size_t own) {
  const std::vector<std::size_t> all = all_gather(own);
  return {.before = std::reduce(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(rank())),
          .total = std::reduce(all.begin(), all.end())};
}

delivery rank_link::exchange(const std::vector<chunk_list>& outgoing) {
  std::vector<const chunk_list*> each;
  each.reserve(outgoing.size());
  for (const chunk_list& one : outgoing) each.push_back(&one);
  return transfer(each, ranks_below(size()));
}

delivery rank_link::all_gather(const chunk_list& own) {
  return transfer(std::vector(size(), &own), ranks_below(size()));
}

delivery rank_link::gather(const chunk_list& own) {
  return transfer(std::vector{&own}, ranks_below(rank() == 0 ? size() : 0));
}

void rank_link::gather_in_turn(std::size_t count, function_ref<chunk_list(std::size_t)> make,
                               function_ref<void(chunk)> take_in) {
  const std::vector<std::size_t> counts = all_gather(count);
  for (std::size_t i = 0; rank() == 0 && i < count; ++i) std::ranges::for_each(make(i), take_in);
  for (std::size_t sender = 1; sender < size(); ++sender) {
    for (std::size_t i = 0; i < counts[sender]; ++i) {
      const chunk_list own = rank() == sender ? make(i) : chunk_list();
      const delivery arrived =
          transfer(std::vector{rank() == sender ? &own : nullptr}, {&sender, rank() == 0 ? 1U : 0U});
      std::ranges::for_each(arrived.chunks, take_in);
    }
  }
}

void rank_link::reduce(function_ref<void(chunk)> take_in, function_ref<chunk()> hand_over) {
  for (std::size_t distance = 1; distance < size(); distance *= 2) {
    chunk_list own;
    std::vector<const chunk_list*> outgoing(size());
    std::vector<std::size_t> senders;
    if (rank() % (2 * distance) == distance) {
      own.push_back(hand_over());
      outgoing[rank() - distance] = &own;
    } else if (rank() % (2 * distance) == 0 && rank() + distance < size()) {
      senders.push_back(rank() + distance);
    }
    const delivery arrived = transfer(outgoing, senders);
    for (const chunk each : arrived.chunks) take_in(each);
  }
}

}  // namespace numastream::detail
