#include "memory/spill_log.hpp"

namespace numastream::detail {

void spill_log::write_tail() {
  written_.push_back({file_->append(tail_), tail_.size()});
  tail_.clear();
}

void spill_log::clear() noexcept {
  // A hole smaller than this frees too few of the file system's blocks to be worth a call.
  constexpr std::size_t smallest_hole = 16384;
  for (const chunk& each : written_) {
    if (each.size >= smallest_hole) file_->discard(each.offset, each.size);
  }
  written_.clear();
  tail_ = bytes();
}

void spill_log::reader::read_chunk() {
  const std::size_t index = next_chunk_++;
  if (index < log_->written_.size()) {
    chunk_.resize(log_->written_[index].size);
    log_->file_->read(log_->written_[index].offset, chunk_);
    rest_ = chunk_;
  } else if (index == log_->written_.size()) {
    rest_ = log_->tail_;
  }
}

}  // namespace numastream::detail
