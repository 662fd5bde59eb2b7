// Pages go to other ranks as the bytes that they would spill as, a batch at a time.
#include <algorithm>
#include <cstring>
#include <iterator>

#include "numastream/detail/memory/page_store.hpp"
#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {
namespace {

/// Follows a serialised page's bytes, and its `starts`.
struct alignas(16) page_trailer {
  page_order order;
  std::size_t size;
  std::size_t length;
  std::size_t first_partition;
  std::size_t starts;
};

void append_trailer(bytes& out, const page& described) {
  out.append(described.starts.data(), described.starts.size() * sizeof(std::size_t));
  if (described.starts.size() % 2 != 0) put(out, std::size_t{0});  // The next page's frames stay aligned.
  put(out, page_trailer{described.order, described.size, described.length, described.first_partition,
                        described.starts.size()});
}

struct received {
  delivery message;
  memory_charge charge;
};

page_ptr page_in(std::span<const std::byte> sent, const std::shared_ptr<received>& owner) {
  std::span<const std::byte> end = sent.last(sizeof(page_trailer));
  const auto trailer = take<page_trailer>(end);
  auto made = std::make_unique<page>();
  made->order = trailer.order;
  made->size = trailer.size;
  made->length = trailer.length;
  made->first_partition = trailer.first_partition;
  made->starts.resize(trailer.starts);
  std::memcpy(made->starts.data(), sent.data() + trailer.length, trailer.starts * sizeof(std::size_t));
  made->memory = {owner, const_cast<std::byte*>(sent.data())};
  return made;
}

/// Hides all but the partitions `[first, last)`. The items of the others stay until the page goes.
void narrow(page& whole, std::size_t first, std::size_t last) {
  whole.starts.resize(last + 1);
  whole.starts.erase(whole.starts.begin(), whole.starts.begin() + static_cast<std::ptrdiff_t>(first));
  whole.first_partition = first;
}

}  // namespace

void page_store::send(std::vector<page_ptr> pages, destination where) {
  rank_link& link = *owner_.ranks();
  const std::size_t versions = where == destination::every_rank ? 1 : link.size();
  const std::size_t batch_bytes = share_.at_most(owner_.seats() * (std::size_t{4} << 20U), 16);
  const std::vector<std::span<page_ptr>> groups = runs_to_merge(pages, !what_.ranks_interleave);
  const auto first_of = [&](std::size_t rank) { return partitions_ * rank / versions; };
  // While memory is plentiful, this rank's own partitions stay where they are, which saves copying them twice.
  const bool keeps_own = versions > 1 && partitions_ > 1 && share_.allows(4 * share_.used());
  std::vector<page_ptr> arrived;
  std::vector<bytes> buffers;
  for (std::size_t first = 0, last = 0; link.count(groups.size() - first).total > 0; first = last) {
    for (std::size_t length = 0; last < groups.size() && (last == first || length < batch_bytes); ++last) {
      for (const page_ptr& each : groups[last]) length += each->length;
    }
    buffers.resize(std::max(buffers.size(), (last - first) * versions));
    owner_.for_each_task(last - first, [&](std::size_t index) {
      for (std::size_t rank = 0; rank < versions; ++rank) {
        if (keeps_own && rank == link.rank()) continue;
        bytes& out = buffers[(index * versions) + rank];
        out.clear();
        const page_ptr sent = serialise_pages(groups[first + index], kinds(), first_of(rank), first_of(rank + 1), out);
        if (!what_.ranks_interleave) sent->order = {link.rank(), first + index};
        append_trailer(out, *sent);
      }
      if (!keeps_own) std::ranges::generate(groups[first + index], [] { return nullptr; });
    });
    std::vector<chunk_list> outgoing(versions);
    for (std::size_t i = 0; i < (last - first) * versions; ++i) {
      if (!buffers[i].empty()) outgoing[i % versions].push_back(chunk_of(buffers[i]));
    }
    for (std::size_t index = first; keeps_own && index < last; ++index) {
      for (page_ptr& each : groups[index]) {
        narrow(*each, first_of(link.rank()), first_of(link.rank() + 1));
        if (!what_.ranks_interleave) each->order = {link.rank(), static_cast<std::size_t>(&each - pages.data())};
        arrived.push_back(std::move(each));
      }
    }

    const auto batch = std::make_shared<received>();
    batch->message = where == destination::every_rank ? link.all_gather(outgoing.front()) : link.exchange(outgoing);
    std::size_t length = 0;
    for (const slab& each : batch->message.storage) length += each.size();
    for (const chunk each : batch->message.chunks) arrived.push_back(page_in(each, batch));
    batch->charge = memory_charge(charged_share(), length);
    std::ranges::sort(arrived, {}, [](const page_ptr& each) { return each->order; });
    if (what_.purpose == role::working_data && share_.should_spill()) spill_all(arrived, false);
  }
  std::ranges::move(arrived, std::back_inserter(gathered_));
}

}  // namespace numastream::detail
