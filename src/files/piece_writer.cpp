#include "files/piece_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace numastream::detail {

piece_writer::piece_writer(const file& contents, const output_format& format, std::size_t workers)
    : contents_(&contents), format_(&format), slots_(2 * workers), offset_(format.shape().data_offset) {
  if (offset_ > 0 && ::lseek(contents.descriptor(), static_cast<off_t>(offset_), SEEK_SET) < 0) {
    throw_system_error(contents.path(), offset_, "cannot seek");
  }
}

void piece_writer::append(byte_span bytes) {
  const std::size_t piece_size = format_->shape().piece_size;
  input_size_ += bytes.size();
  while (!bytes.empty()) {
    const byte_span part = bytes.first(std::min(bytes.size(), piece_size - filled_));
    std::copy_n(part.data(), part.size(), slot_of(submitted_).input.first(piece_size).data() + filled_);
    filled_ += part.size();
    bytes = bytes.subspan(part.size());
    if (filled_ == piece_size) submit();
  }
}

void piece_writer::submit() {
  std::unique_lock lock(mutex_);
  slot& full = slot_of(submitted_);
  full.piece.number = submitted_++;
  full.piece.bytes = full.input.first(filled_);
  filled_ = 0;
  while (submitted_ - written_ == slots_.size()) {
    if (failure_) std::rethrow_exception(failure_);
    claimed_ < submitted_ ? encode_next(lock) : progress_.wait(lock);
  }
}

void piece_writer::help() {
  std::unique_lock lock(mutex_);
  while (claimed_ < submitted_ && !failure_) encode_next(lock);
}

void piece_writer::encode_next(std::unique_lock<std::mutex>& lock) {
  slot& mine = slot_of(claimed_++);
  try {
    lock.unlock();
    format_->encode(mine.piece);
    lock.lock();
    mine.encoded = true;
    if (!writing_) write_encoded(lock);
  } catch (...) {
    if (!lock) lock.lock();
    failure_ = std::current_exception();
    progress_.notify_all();
    throw;
  }
}

void piece_writer::write_encoded(std::unique_lock<std::mutex>& lock) {
  writing_ = true;
  while (slot_of(written_).encoded) {
    slot& next = slot_of(written_);
    lock.unlock();
    contents_->write_next(offset_, next.piece.bytes);
    start_writeback(*contents_, offset_, next.piece.bytes.size());
    format_->written(next.piece.written_at(offset_));
    offset_ += next.piece.bytes.size();
    lock.lock();
    next.encoded = false;
    ++written_;
    progress_.notify_all();
  }
  writing_ = false;
}

void piece_writer::finish() {
  if (failure_) std::rethrow_exception(failure_);
  if (filled_ > 0) submit();
  help();
  format_->finish(input_size_, offset_);
}

written_piece write_in_place(const file& contents, const output_format& format, std::uint64_t number,
                             std::span<std::byte> input) {
  const std::uint64_t offset = format.shape().data_offset + (number * format.shape().piece_size);
  output_piece piece;
  piece.number = number;
  piece.bytes = input;
  format.encode(piece);
  contents.write_at(offset, piece.bytes);
  start_writeback(contents, offset, input.size());
  return piece.written_at(offset);
}

void start_writeback(const file& contents, std::uint64_t offset, std::size_t size) {
  constexpr std::uint64_t distance = std::uint64_t{8} << 20;
  const std::uint64_t passed = (offset + size) / distance;
  if (passed == offset / distance) return;
  // Only a hint: `fsync` reports any failure.
  ::sync_file_range(contents.descriptor(), static_cast<off_t>((passed - 1) * distance), distance,
                    SYNC_FILE_RANGE_WRITE);
}

}  // namespace numastream::detail
