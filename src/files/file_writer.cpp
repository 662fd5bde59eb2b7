#include "numastream/detail/files/file_writer.hpp"

#include <algorithm>

#include "files/piece_writer.hpp"
#include "files/rank_writer.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {
namespace {

class formatted_writer final : public file_writer {
 public:
  formatted_writer(const std::string& path, format_maker make_format, const run& owner)
      : output_(path, owner.stop()),
        format_(begun(make_format(output_.contents().path()))),
        in_order_(output_.contents(), *format_, owner.seats()),
        seats_(owner) {}

  [[nodiscard]] std::size_t workers() const override { return seats_.size(); }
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
    format_->written(write_in_place(output_.contents(), *format_, number, own.buffer.first(size)));
    own.pieces_end = std::max<std::uint64_t>(own.pieces_end, (number * piece_size()) + size);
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

  [[nodiscard]] std::unique_ptr<output_format> begun(std::unique_ptr<output_format> format) const {
    format->begin(output_);
    return format;
  }

  output_file output_;
  std::unique_ptr<output_format> format_;
  piece_writer in_order_;
  turnstile turns_;
  per_seat<seat> seats_;
};

file_writer::owned make_writer(const file_path& path, const run& owner, format_maker make_format) {
  if (owner.ranks() != nullptr && owner.ranks()->size() > 1)
    return write_across_ranks(path.string(), make_format, owner);
  return std::make_unique<formatted_writer>(path.string(), make_format, owner);
}

}  // namespace

file_writer::owned file_writer::stored(const file_path& path, element_type type, std::string_view description,
                                       write_options options, const run& owner) {
  return make_writer(path, owner,
                     [&](const std::string& /*name*/) { return stored_output(type, description, options.compress); });
}

file_writer::owned file_writer::raw(const file_path& path, element_type type, write_raw_options options,
                                    const run& owner) {
  return make_writer(path, owner, [&](const std::string& name) { return raw_output(name, type, options.byte_order); });
}

file_writer::owned file_writer::npy(const file_path& path, element_type type, const run& owner) {
  return make_writer(path, owner, [&](const std::string& name) { return npy_output(name, type); });
}

file_writer::owned file_writer::text(const file_path& path, const run& owner) {
  return make_writer(path, owner, [](const std::string& name) { return text_output(name); });
}

}  // namespace numastream::detail
