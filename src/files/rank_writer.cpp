#include "files/rank_writer.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "files/piece_writer.hpp"
#include "memory/byte_pages.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/schedule/rounds.hpp"

namespace numastream::detail {
namespace {

/// What rank 0 tells the others about the file.
struct announcement {
  std::string path;
  std::string shared_name;  // Empty for a pipe or the like.

  void serialize(auto& archive) { archive(path, shared_name); }
};

/// The bytes that a rank encodes in a round: what other ranks or rounds left over, and then those of its own blocks.
struct round_input {
  void copy(std::size_t offset, std::span<std::byte> to, std::size_t seat) const {
    const std::size_t from_head = std::min(to.size(), head.size() - std::min(head.size(), offset));
    if (from_head > 0) std::copy_n(head.data() + offset, from_head, to.data());
    own.copy(offset + from_head - head.size(), to.subspan(from_head), seat);
  }

  const bytes& head;
  byte_pages& own;
};

/// A file is encoded in pieces of one size, wherever the ranks' bytes end. So in each round, the rank that has a
/// piece's last byte gets the rest of it from lower ranks, and encodes and writes it. What is left begins rank 0's next
/// round.
///
///     bytes of rank   | 0           | 1 | 2             |
///     piece           |       |       |       |       |
///     written by        0       1       2       2       0, later
///
/// A rank that cannot open rank 0's file sends it the encoded pieces instead.
class rank_writer final : public file_writer {
 public:
  rank_writer(const std::string& path, format_maker make_format, const run& owner)
      : owner_(owner), link_(*owner.ranks()), seats_(owner), share_(owner), blocks_(std::in_place, share_, owner) {
    bytes out;
    if (link_.rank() == 0) {
      output_.emplace(path, owner.stop());
      format_ = make_format(output_->contents().path());
      format_->begin(*output_);
      put(out, announcement{output_->contents().path(), output_->share()});
    }
    delivery sent = link_.broadcast(chunk_of(out));
    const auto told = take<announcement>(sent.chunks.front());
    is_stream_ = told.shared_name.empty();
    if (link_.rank() != 0) {
      format_ = make_format(told.path);
      if (!is_stream_) shared_ = output_file::join(told.shared_name, told.path, link_.rank());
    }
    all_can_write_ = link_.count(contents() != nullptr ? 1 : 0).total == link_.size();
    workers_ = link_.count(owner.seats()).total;
    output_end_ = format_->shape().data_offset;
  }

  [[nodiscard]] bool is_stream() const override { return is_stream_; }
  [[nodiscard]] std::size_t workers() const override { return workers_; }

  [[nodiscard]] std::size_t piece_size() const override {
    return format_->shape().keeps_size && all_can_write_ ? format_->shape().piece_size : 0;
  }

  std::span<std::byte> buffer(const block& at) override {
    return seats_[at.seat].buffer.first(format_->shape().piece_size);
  }

  void write_piece(const block& at, std::size_t number, std::size_t size) override {
    seat& own = seats_[at.seat];
    own.written.push_back(write_in_place(*contents(), *format_, number, own.buffer.first(size)));
  }

  bool append(const block& at, std::size_t size, bool /*lets_next_block_in*/) override {
    blocks_->append(at.index, seats_[at.seat].buffer.first(size), at.seat);
    return true;
  }

  void end_round(rounds& round) override {
    if (round.ordered()) write_round(round.blocks().hi, round.blocks_left() == 0);
    std::vector<written_piece> own;
    for (std::size_t i = 0; i < seats_.size(); ++i) {
      std::ranges::copy(std::exchange(seats_[i].written, {}), std::back_inserter(own));
    }
    const delivery all = link_.gather({chunk_of(own)});
    for (chunk in : all.chunks) {
      while (!in.empty()) {
        const auto each = take<written_piece>(in);
        format_->written(each);
        if (round.ordered()) continue;
        input_end_ += each.size;
        output_end_ += each.size;
      }
    }
  }

  void commit() override {
    if (shared_) flush_to_disk(*shared_);
    shared_.reset();
    link_.count(0);  // It throws unless every rank has come this far.
    if (!output_) return;
    format_->finish(input_end_, output_end_);
    output_->commit();
  }

 private:
  struct seat {
    io_buffer buffer;
    output_piece piece;
    std::vector<written_piece> written;
  };

  /// Null if this rank cannot write to it.
  [[nodiscard]] const file* contents() const {
    if (output_) return &output_->contents();
    return shared_ ? &*shared_ : nullptr;
  }

  /// Blocks from `end_block` on lie past the end of the stream.
  void write_round(std::size_t end_block, bool is_last) {
    blocks_->seal();
    const round_input input{head_, *blocks_};
    const std::size_t size = head_.size() + blocks_->start_of(end_block);

    // Where each rank's bytes end, counted from the round's first piece, and where the last piece that it finishes
    // does.
    std::vector<std::size_t> ends = link_.all_gather(size);
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    const auto cut_of = [&, piece = format_->shape().piece_size](std::size_t rank) {
      return is_last && ends[rank] == ends.back() ? ends[rank] : ends[rank] / piece * piece;
    };
    const std::size_t rank = link_.rank();
    const interval taken{rank == 0 ? 0 : cut_of(rank - 1), cut_of(rank)};

    bytes tail;
    tail.resize(std::min(size, ends[rank] - taken.hi));
    input.copy(size - tail.size(), tail, 0);
    std::size_t finisher = rank + 1;
    while (finisher < link_.size() && cut_of(finisher) == taken.hi) ++finisher;
    std::vector<chunk_list> outgoing(link_.size());
    outgoing[finisher % link_.size()].push_back(chunk_of(tail));
    const delivery tails = link_.exchange(outgoing);
    bytes received;
    for (const chunk each : tails.chunks) received.append(each.data(), each.size());

    write_pieces({rank == 0 ? head_ : received, *blocks_}, taken);
    input_end_ += cut_of(link_.size() - 1);
    if (rank == 0) head_ = std::move(received);
    blocks_.emplace(share_, owner_);
  }

  /// `input` begins with the bytes `taken` of the round.
  void write_pieces(const round_input& input, interval taken) {
    const output_format::layout& shape = format_->shape();
    const std::size_t count = (taken.size() + shape.piece_size - 1) / shape.piece_size;
    const bool can_write = !is_stream_ && contents() != nullptr;
    const bool writes_at_once = can_write && shape.keeps_size;  // Otherwise the place of a piece is not known yet.
    byte_pages encoded(share_, owner_);
    std::vector<written_piece> pieces(count);
    owner_.for_each_task(count, [&](std::size_t i, std::size_t seat) {
      const std::size_t start = i * shape.piece_size;
      output_piece& piece = seats_[seat].piece;
      piece.number = (input_end_ + taken.lo + start) / shape.piece_size;
      piece.bytes = seats_[seat].buffer.first(std::min(shape.piece_size, taken.size() - start));
      input.copy(start, piece.bytes, seat);
      format_->encode(piece);
      pieces[i] = piece.written_at(0);
      writes_at_once ? write(output_end_ + taken.lo + start, piece.bytes) : encoded.append(i, piece.bytes, seat);
    });
    encoded.seal();

    std::size_t length = 0;
    for (const written_piece& each : pieces) length += each.size;
    const tally lengths = link_.count(length);
    const std::uint64_t start = std::exchange(output_end_, output_end_ + lengths.total) + lengths.before;
    for (std::uint64_t offset = start; written_piece & each : pieces)
      each.offset = std::exchange(offset, offset + each.size);
    std::ranges::copy(pieces, std::back_inserter(seats_[0].written));

    const auto read = [&](std::size_t i, std::size_t seat) {
      const std::span room = seats_[seat].buffer.first(pieces[i].size);
      encoded.copy(pieces[i].offset - start, room, seat);
      return chunk(room);
    };
    if (can_write && !writes_at_once) {
      owner_.for_each_task(count, [&](std::size_t i, std::size_t seat) { write(pieces[i].offset, read(i, seat)); });
    }
    if (!all_can_write_) write_on_rank_0(can_write ? std::span<written_piece>() : pieces, read);
  }

  /// Has rank 0 write these pieces, a few at a time. `read(i, seat)` gives the bytes of each.
  void write_on_rank_0(std::span<const written_piece> pieces, function_ref<chunk(std::size_t, std::size_t)> read) {
    constexpr std::size_t per_message = 8;
    bytes out;
    const auto make = [&](std::size_t number) {
      const std::size_t first = number * per_message;
      out.clear();
      put(out, pieces[first].offset);
      for (std::size_t i = first; i < std::min(first + per_message, pieces.size()); ++i) {
        const chunk piece = read(i, 0);
        out.append(piece.data(), piece.size());
      }
      return chunk_list{chunk_of(out)};
    };
    link_.gather_in_turn((pieces.size() + per_message - 1) / per_message, make, [&](chunk in) {
      const auto offset = take<std::uint64_t>(in);
      write(offset, in);
    });
  }

  void write(std::uint64_t offset, chunk encoded) const {
    if (is_stream_) return contents()->write_next(offset, encoded);
    contents()->write_at(offset, encoded);
    start_writeback(*contents(), offset, encoded.size());
  }

  const run& owner_;
  rank_link& link_;
  std::optional<output_file> output_;  // On rank 0.
  std::optional<file> shared_;         // On the others.
  std::unique_ptr<output_format> format_;
  bool is_stream_ = false;
  bool all_can_write_ = false;
  std::size_t workers_ = 0;
  per_seat<seat> seats_;
  memory_share share_;
  std::optional<byte_pages> blocks_;  // Of this round.
  bytes head_;
  std::uint64_t input_end_ = 0;  // Of the pieces that have been written.
  std::uint64_t output_end_ = 0;
};

}  // namespace

file_writer::owned write_across_ranks(const std::string& path, format_maker make_format, const run& owner) {
  return std::make_unique<rank_writer>(path, make_format, owner);
}

}  // namespace numastream::detail
