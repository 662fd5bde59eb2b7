#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "files/io_buffer.hpp"
#include "files/output_format.hpp"
#include "files/page_cache.hpp"

namespace numastream::detail {

/// Cuts bytes that arrive in order into pieces. Only `reserve` is serial: workers then copy their bytes side by side,
/// and whoever completes a piece encodes and writes it. So its bytes stay on one node, unless two nodes made them.
/// The file depends on the bytes alone, not on how they arrived.
class piece_writer {
  struct open_piece;

 public:
  /// Where some of a worker's bytes go.
  struct room {
    std::shared_ptr<open_piece> piece;
    std::span<std::byte> bytes;
  };

  piece_writer(const output_file& output, const output_format& format, const run& owner);

  /// Makes room for the next `size` bytes, which come from `node`. One thread at a time.
  std::vector<room> reserve(std::size_t size, int node);
  /// Must follow each `reserve`. Any number of threads at a time.
  void fill(std::span<const room> rooms, byte_span bytes, const block& at);
  /// For a format that keeps its size: writes a whole piece that has been made elsewhere, in any order.
  void write_piece(std::uint64_t number, std::span<std::byte> bytes, std::size_t seat);

  /// Writes the rest, once every other call has returned.
  void finish();

 private:
  struct buffer {
    io_buffer memory;
    int node = no_node;
  };

  /// Its front is on the node that began it. If another goes on with it, the rest is on that one.
  struct open_piece {
    std::uint64_t number = 0;
    std::unique_ptr<buffer> front;
    std::unique_ptr<buffer> rest;
    std::size_t front_size = 0;
    std::atomic<std::size_t> copied = 0;
    written_piece encoded;
  };

  struct seat_state {
    explicit seat_state(const run& owner) : meter(owner) {}

    output_piece encoder;
    cache_meter meter;
  };

  std::unique_ptr<buffer> take_buffer(int node);
  void recycle(open_piece& piece);
  void write_complete(std::span<open_piece* const> pieces, std::size_t size, int node, std::size_t seat);
  static std::span<std::byte> joined(open_piece& piece, std::size_t size, int node);
  void encode(open_piece& piece, std::span<std::byte> bytes, std::size_t seat);
  void write_in_turn(open_piece& piece, std::size_t seat);
  void note_written(const written_piece& piece, std::size_t seat);

  const output_file& output_;
  const output_format& format_;
  const run& owner_;
  made_per_seat<seat_state> seats_;
  std::shared_ptr<open_piece> open_;  // Null between pieces.
  std::uint64_t reserved_ = 0;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable placed_;
  std::map<int, std::vector<std::unique_ptr<buffer>>> idle_buffers_;  // By node.
  std::uint64_t next_to_place_ = 0;
  std::uint64_t input_size_ = 0;
  std::uint64_t data_end_;
  std::exception_ptr failure_;
};

/// Encodes and writes a piece of a format that keeps its size, and so needs no earlier piece to know its place.
written_piece write_in_place(const file& contents, const output_format& format, std::uint64_t number,
                             std::span<std::byte> input);

/// Asks the kernel to start writing to disk behind `offset`, so that the final `fsync` finds little left to do.
void start_writeback(const file& contents, std::uint64_t offset, std::size_t size);

}  // namespace numastream::detail
