#include "numastream/detail/files/file_writer.hpp"

#include <algorithm>

#include "files/piece_writer.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {
namespace {

class formatted_writer final : public file_writer {
 public:
  using format_maker = function_ref<std::unique_ptr<output_format>(const output_file&)>;

  formatted_writer(const file_path& path, const run& owner, format_maker make_format)
      : output_(path.string(), owner.stop()),
        format_(make_format(output_)),
        in_order_(output_.contents(), *format_, owner.seats()),
        seats_(owner) {}

  [[nodiscard]] bool is_stream() const override { return output_.is_stream(); }

  [[nodiscard]] std::size_t piece_size() const override {
    return format_->shape().keeps_size && !is_stream() ? format_->shape().piece_size : 0;
  }

  std::span<std::byte> buffer(const block& at) override {
    // A block that overflows this keeps the turn until its end, so there is room for text that a stage made longer.
    return seats_[at.seat].buffer.first(std::max(format_->shape().piece_size, 8 * usual_block_size));
  }

  void write_piece(const block& at, std::size_t number, std::size_t size) override {
    seat& own = seats_[at.seat];
    const std::uint64_t start = number * piece_size();
    const std::uint64_t offset = format_->shape().data_offset + start;
    output_piece piece;
    piece.number = number;
    piece.bytes = own.buffer.first(size);
    format_->encode(piece);
    output_.contents().write_at(offset, piece.bytes);
    start_writeback(output_.contents(), offset, size);
    format_->written(piece, offset);
    own.pieces_end = std::max(own.pieces_end, start + size);
  }

  bool append(const block& at, std::size_t size, bool lets_next_block_in) override {
    if (!turns_.wait(at)) return false;
    in_order_.append(seats_[at.seat].buffer.first(size));
    if (lets_next_block_in) turns_.pass(at);
    in_order_.help();
    return true;
  }

  void commit() override {
    std::uint64_t size = 0;
    for (std::size_t i = 0; i < seats_.size(); ++i) size = std::max(size, seats_[i].pieces_end);
    size > 0 ? format_->finish(size, format_->shape().data_offset + size) : in_order_.finish();
    output_.commit();
  }

 private:
  struct seat {
    io_buffer buffer;
    std::uint64_t pieces_end = 0;
  };

  output_file output_;
  std::unique_ptr<output_format> format_;
  piece_writer in_order_;
  turnstile turns_;
  per_seat<seat> seats_;
};

}  // namespace

file_writer::owned file_writer::stored(const file_path& path, element_type type, std::string_view description,
                                       write_options options, const run& owner) {
  return std::make_unique<formatted_writer>(path, owner, [&](const output_file& output) {
    return stored_output(output, type, description, options.compress);
  });
}

file_writer::owned file_writer::raw(const file_path& path, element_type type, write_raw_options options,
                                    const run& owner) {
  return std::make_unique<formatted_writer>(
      path, owner, [&](const output_file& output) { return raw_output(output, type, options.byte_order); });
}

file_writer::owned file_writer::npy(const file_path& path, element_type type, const run& owner) {
  return std::make_unique<formatted_writer>(path, owner,
                                            [&](const output_file& output) { return npy_output(output, type); });
}

file_writer::owned file_writer::text(const file_path& path, const run& owner) {
  return std::make_unique<formatted_writer>(path, owner, [](const output_file& output) { return text_output(output); });
}

}  // namespace numastream::detail
