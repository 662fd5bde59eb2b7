#include "files/piece_writer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "schedule/meter.hpp"

namespace numastream::detail {

piece_writer::piece_writer(const output_file& output, const output_format& format, const run& owner)
    : output_(output), format_(format), owner_(owner), seats_(owner), data_end_(format.shape().data_offset) {}

std::unique_ptr<piece_writer::buffer> piece_writer::take_buffer(int node) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::vector<std::unique_ptr<buffer>>& idle = idle_buffers_[node]; !idle.empty()) {
      std::unique_ptr<buffer> taken = std::move(idle.back());
      idle.pop_back();
      return taken;
    }
  }
  auto made = std::make_unique<buffer>();
  made->node = node;
  return made;
}

void piece_writer::recycle(open_piece& piece) {
  const std::scoped_lock lock(mutex_);
  for (std::unique_ptr<buffer>* const each : {&piece.front, &piece.rest}) {
    if (*each) idle_buffers_[(*each)->node].push_back(std::move(*each));
  }
}

std::vector<piece_writer::room> piece_writer::reserve(std::size_t size, int node) {
  const std::size_t piece_size = format_.shape().piece_size;
  std::vector<room> rooms;
  // Nothing is reserved until nothing more can throw, since later workers would wait for these pieces.
  std::shared_ptr<open_piece> piece = open_;
  for (std::uint64_t next = reserved_; next < reserved_ + size; next += rooms.back().bytes.size()) {
    const std::size_t start = next % piece_size;
    if (start == 0) {
      piece = std::make_shared<open_piece>();
      piece->number = next / piece_size;
      piece->front = take_buffer(node);
    } else if (!piece->rest && piece->front->node != node) {
      piece->rest = take_buffer(node);
      piece->front_size = start;
    }
    const std::span<std::byte> whole = (piece->rest ? piece->rest : piece->front)->memory.first(piece_size);
    rooms.push_back(
        {piece, whole.subspan(start, std::min<std::uint64_t>(piece_size - start, reserved_ + size - next))});
  }
  reserved_ += size;
  open_ = reserved_ % piece_size == 0 ? nullptr : piece;
  return rooms;
}

void piece_writer::fill(std::span<const room> rooms, byte_span bytes, const block& at) {
  const std::size_t piece_size = format_.shape().piece_size;
  try {
    std::vector<open_piece*> complete;
    for (const room& each : rooms) {
      std::copy_n(std::exchange(bytes, bytes.subspan(each.bytes.size())).data(), each.bytes.size(), each.bytes.data());
      const std::size_t copied = each.piece->copied += each.bytes.size();
      if (copied == piece_size) complete.push_back(each.piece.get());
    }
    write_complete(complete, piece_size, at.node, at.seat);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    placed_.notify_all();
    throw;
  }
}

void piece_writer::write_complete(std::span<open_piece* const> pieces, std::size_t size, int node, std::size_t seat) {
  const bool has_known_places = format_.shape().keeps_size && !output_.is_stream();
  // All are encoded before any waits for its turn, so that workers do that side by side.
  for (open_piece* const each : pieces) {
    const std::span<std::byte> bytes = joined(*each, size, node);
    has_known_places ? write_piece(each->number, bytes, seat) : encode(*each, bytes, seat);
  }
  for (open_piece* const each : pieces) {
    if (!has_known_places) write_in_turn(*each, seat);
    recycle(*each);
  }
}

// It ends up in `front`, on this node if either half is.
std::span<std::byte> piece_writer::joined(open_piece& piece, std::size_t size, int node) {
  if (piece.rest) {
    const bool rest_stays = piece.rest->node == node;
    if (rest_stays) std::swap(piece.front, piece.rest);
    const std::size_t start = rest_stays ? 0 : piece.front_size;
    const std::size_t end = rest_stays ? piece.front_size : size;
    std::ranges::copy(piece.rest->memory.first(end).subspan(start), piece.front->memory.first(size).data() + start);
  }
  return piece.front->memory.first(size);
}

void piece_writer::write_piece(std::uint64_t number, std::span<std::byte> bytes, std::size_t seat) {
  const written_piece written = write_in_place(output_.contents(), format_, number, bytes);
  note_written(written, seat);
  const std::scoped_lock lock(mutex_);
  input_size_ += bytes.size();
  data_end_ += bytes.size();
}

void piece_writer::encode(open_piece& piece, std::span<std::byte> bytes, std::size_t seat) {
  output_piece& encoder = seats_.of(seat, owner_).encoder;
  encoder.number = piece.number;
  encoder.bytes = bytes;
  format_.encode(encoder);
  if (encoder.bytes.data() != bytes.data())
    std::ranges::copy(encoder.bytes, piece.front->memory.first(encoder.bytes.size()).data());
  piece.encoded = encoder.written_at(0);
}

void piece_writer::write_in_turn(open_piece& piece, std::size_t seat) {
  const byte_span bytes = piece.front->memory.first(piece.encoded.size);
  std::unique_lock lock(mutex_);
  {
    const idle_time waiting(meter::current());
    placed_.wait(lock, [&] { return next_to_place_ == piece.number || failure_; });
  }
  if (failure_) std::rethrow_exception(failure_);
  piece.encoded.offset = std::exchange(data_end_, data_end_ + bytes.size());
  input_size_ += piece.copied;
  if (output_.is_stream()) {
    const serial_step in_order(&placed_);
    lock.unlock();
    output_.contents().write_next(piece.encoded.offset, bytes);
    lock.lock();
  }
  ++next_to_place_;
  placed_.notify_all();
  lock.unlock();
  if (!output_.is_stream()) {
    output_.contents().write_at(piece.encoded.offset, bytes);
    start_writeback(output_.contents(), piece.encoded.offset, bytes.size());
  }
  note_written(piece.encoded, seat);
}

void piece_writer::note_written(const written_piece& piece, std::size_t seat) {
  format_.written(piece);
  const traffic_log traffic = owner_.traffic();
  if (!traffic) return;
  if (output_.is_stream())
    return traffic.note_unknown(access::write, "pipes and the like have no page cache", piece.size);
  cache_meter& own = seats_.of(seat, owner_).meter;
  own.locate(output_.contents(), piece.offset, piece.size);
  own.note(traffic, access::write, piece.size);
}

void piece_writer::finish() {
  if (failure_) std::rethrow_exception(failure_);
  if (open_piece* const last = open_.get()) write_complete({&last, 1}, last->copied, no_node, 0);
  format_.finish(input_size_, data_end_);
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
