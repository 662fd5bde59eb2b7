#include "spill/paged_run.hpp"

#include <algorithm>
#include <utility>

namespace numastream::detail {

element_buffer::element_buffer(element_buffer&& other) noexcept
    : codec_(other.codec_),
      memory_(std::move(other.memory_)),
      size_(std::exchange(other.size_, 0)),
      capacity_(std::exchange(other.capacity_, 0)) {}

void element_buffer::reset(std::size_t capacity, const run& owner) {
  codec_->destroy(memory_.data(), std::exchange(size_, 0));
  if (capacity <= capacity_) return;
  release();
  memory_ = codec_->allocate(capacity, owner);
  capacity_ = capacity;
}

void element_buffer::release() noexcept {
  codec_->destroy(memory_.data(), std::exchange(size_, 0));
  memory_ = {};
  capacity_ = 0;
}

void paged_run::write(const void* elements, std::size_t count, const sort_rules& rules, std::size_t page_cost,
                      spill_file& file) {
  const element_codec& codec = rules.codec;
  const auto* next = static_cast<const std::byte*>(elements);
  bytes encoded;
  for (const std::size_t end = size_ + count; size_ < end;) {
    page added{.file = &file, .offset = 0, .bytes = 0, .first_bytes = codec.size, .start = size_, .cost = 0};
    std::size_t taken = 0;
    if (codec.is_record) {
      taken = std::clamp<std::size_t>(page_cost / rules.working_bytes, 1, end - size_);
      added.cost = taken * rules.working_bytes;
      added.bytes = taken * codec.size;
    } else {
      for (encoded.clear(); size_ + taken < end && added.cost < page_cost; ++taken) {
        added.cost += rules.working_bytes + codec.write(encoded, next + (taken * codec.size));
        if (taken == 0) added.first_bytes = encoded.size();
      }
      added.bytes = encoded.size();
    }
    added.offset = file.append({codec.is_record ? next : encoded.data(), added.bytes});
    pages_.push_back(added);
    size_ += taken;
    next += taken * codec.size;
  }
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
    }
    lo = end;
  }
}

}  // namespace numastream::detail
