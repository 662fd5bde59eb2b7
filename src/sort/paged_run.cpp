#include "sort/paged_run.hpp"

#include <algorithm>
#include <utility>

namespace numastream::detail {

element_buffer::element_buffer(element_buffer&& other) noexcept
    : codec_(other.codec_),
      memory_(std::move(other.memory_)),
      size_(std::exchange(other.size_, 0)),
      capacity_(std::exchange(other.capacity_, 0)),
      borrowed_(std::move(other.borrowed_)) {}

void element_buffer::reset(std::size_t capacity, const run& owner) {
  codec_->destroy(memory_.data(), std::exchange(size_, 0));
  borrowed_.clear();
  if (capacity <= capacity_) return;
  release();
  memory_ = codec_->allocate(capacity, owner);
  capacity_ = capacity;
}

void element_buffer::release() noexcept {
  codec_->destroy(memory_.data(), std::exchange(size_, 0));
  borrowed_.clear();
  memory_ = {};
  capacity_ = 0;
}

void paged_run::write_page(sorted_view elements, std::size_t count, const sort_rules& rules, std::size_t page_cost,
                           spill_file& file, bytes& scratch) {
  const element_codec& codec = rules.codec;
  page added{.file = &file, .offset = 0, .bytes = 0, .first_bytes = codec.size, .start = size_, .cost = 0};
  std::span<const std::byte> content;
  if (elements.records != nullptr) {
    const std::size_t taken = std::clamp<std::size_t>(page_cost / rules.working_bytes, 1, count - size_);
    content = {static_cast<const std::byte*>(elements.records) + (size_ * codec.size), taken * codec.size};
    added.cost = taken * rules.working_bytes;
    size_ += taken;
  } else {
    const auto ahead = [&](std::size_t distance) { return elements.places[std::min(size_ + distance, count - 1)]; };
    for (scratch.clear(); size_ < count && added.cost < page_cost; ++size_) {
      __builtin_prefetch(ahead(32));
      if (codec.is_record) {
        scratch.append(ahead(0), codec.size);
      } else {
        added.cost += codec.write(scratch, ahead(0), ahead(16));
      }
      added.cost += rules.working_bytes;
      if (size_ == added.start) added.first_bytes = scratch.size();
    }
    content = scratch;
  }
  added.offset = file.append(content);
  added.bytes = content.size();
  pages_.push_back(added);
}

void paged_run::append(const paged_run& later) {
  for (const page& each : later.pages_) pages_.emplace_back(each).start += size_;
  size_ += later.size_;
}

std::size_t paged_run::page_at(std::size_t position) const noexcept {
  return static_cast<std::size_t>(std::ranges::upper_bound(pages_, position, {}, &page::start) - pages_.begin()) - 1;
}

void paged_run::read(std::size_t lo, std::size_t hi, element_buffer& into) const {
  const element_codec& codec = *into.codec_;
  bytes encoded;
  for (std::size_t index = page_at(lo); lo < hi; ++index) {
    const page& from = pages_[index];
    const std::size_t end = std::min(hi, start_of(index + 1));
    if (codec.is_record) {
      from.file->read(from.offset + ((lo - from.start) * codec.size), {into.at(into.size_), (end - lo) * codec.size});
      into.size_ += end - lo;
    } else {
      encoded.resize(end == from.start + 1 ? from.first_bytes : from.bytes);
      from.file->read(from.offset, encoded);
      std::span<const std::byte> rest = encoded;
      for (std::size_t position = from.start; position < end; ++position) {
        codec.read(rest, into.at(into.size_));
        if (position < lo) {
          codec.destroy(into.at(into.size_), 1);
        } else {
          ++into.size_;
        }
      }
      if (codec.borrows) into.borrowed_.push_back(std::exchange(encoded, {}));
    }
    lo = end;
  }
}

}  // namespace numastream::detail
