#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <vector>

#include "files/io_buffer.hpp"
#include "files/output_format.hpp"

namespace numastream::detail {

/// Cuts bytes that arrive in order into pieces, lets workers encode them side by side, and writes them in order.
/// The file depends on the bytes alone, not on how they arrived.
class piece_writer {
 public:
  piece_writer(const file& contents, const output_format& format, std::size_t workers);

  /// One thread at a time. When all slots are full, it helps to empty them.
  void append(byte_span bytes);

  /// Encodes the pieces that are waiting. Any thread may call it at any time.
  void help();

  /// Writes the rest, once every other call has returned.
  void finish();

 private:
  struct slot {
    io_buffer input;
    output_piece piece;
    bool encoded = false;
  };

  slot& slot_of(std::uint64_t number) { return slots_[number % slots_.size()]; }
  void submit();
  void encode_next(std::unique_lock<std::mutex>& lock);
  void write_encoded(std::unique_lock<std::mutex>& lock);

  const file* contents_;
  const output_format* format_;
  std::vector<slot> slots_;
  std::size_t filled_ = 0;  // Of the piece that `append` is filling.
  std::uint64_t input_size_ = 0;

  std::mutex mutex_;
  std::condition_variable progress_;
  // Pieces pass these three counts in turn.
  std::uint64_t submitted_ = 0;
  std::uint64_t claimed_ = 0;
  std::uint64_t written_ = 0;
  bool writing_ = false;
  std::uint64_t offset_;
  std::exception_ptr failure_;
};

/// Encodes and writes a piece of a format that keeps its size, and so needs no earlier piece to know its place.
written_piece write_in_place(const file& contents, const output_format& format, std::uint64_t number,
                             std::span<std::byte> input);

/// Asks the kernel to start writing to disk behind `offset`, so that the final `fsync` finds little left to do.
void start_writeback(const file& contents, std::uint64_t offset, std::size_t size);

}  // namespace numastream::detail
