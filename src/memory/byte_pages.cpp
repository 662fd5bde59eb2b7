#include "memory/byte_pages.hpp"

#include <algorithm>
#include <array>

namespace numastream::detail {
namespace {

constexpr std::array only_bytes{&codec_of<std::byte>};

}  // namespace

byte_pages::byte_pages(memory_share& share, const run& owner)
    : pages_({only_bytes, "a writer"}, share, owner), writers_(owner), readers_(owner) {}

void byte_pages::append(std::size_t part, std::span<const std::byte> added, std::size_t seat) {
  constexpr std::size_t smallest_page = 4096;
  page_writer<std::byte>& writer = writers_.of(seat, pages_, seat);
  writer.restart_at(part);
  while (!added.empty()) {
    const std::span some = added.first(std::min(added.size(), smallest_page));
    writer.end_at(std::ranges::copy(some, writer.reserve(some.size())).out);
    added = added.subspan(some.size());
  }
}

void byte_pages::seal() {
  finish_writers(writers_);
  pages_.seal();
  pages_.leave_room();
}

void byte_pages::copy(std::size_t offset, std::span<std::byte> to, std::size_t seat) {
  while (!to.empty()) {
    const std::size_t index = pages_.page_at(offset);
    const std::span rest = pages_.read(index, readers_[seat]).as<std::byte>().subspan(offset - pages_.start_of(index));
    const std::size_t count = std::min(rest.size(), to.size());
    std::copy_n(rest.data(), count, to.data());
    offset += count;
    to = to.subspan(count);
  }
}

}  // namespace numastream::detail
