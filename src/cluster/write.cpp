#include "numastream/detail/cluster/write.hpp"

namespace numastream::detail {

void append_chunks(file_writer& writer, const chunk_list& chunks, std::size_t& written, const run& owner) {
  if (chunks.empty()) return;
  const auto anywhere = [](std::size_t /*position*/) { return home{}; };
  const block_plan one_each({.size = chunks.size()}, block_order::in_order, 1);
  owner.internal().execute(one_each, anywhere, [&](const block& local) {
    block at = local;
    at.index += written;
    const std::span<std::byte> buffer = writer.buffer(at);
    chunk rest = chunks[local.index];
    do {
      const chunk part = rest.first(std::min(rest.size(), buffer.size()));
      std::ranges::copy(part, buffer.begin());
      rest = rest.subspan(part.size());
      if (!writer.append(at, part.size(), rest.empty())) return false;
    } while (!rest.empty());
    return true;
  });
  written += chunks.size();
}

}  // namespace numastream::detail
