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
        pieces_(output_, *format_, owner),
        buffers_(owner),
        has_long_blocks_(owner.chooses_stripes(std::nullopt)) {}

  [[nodiscard]] std::size_t workers() const override { return buffers_.size(); }
  [[nodiscard]] bool is_stream() const override { return output_.is_stream(); }

  [[nodiscard]] std::size_t piece_size() const override {
    return format_->shape().keeps_size && !is_stream() ? format_->shape().piece_size : 0;
  }

  std::span<std::byte> buffer(const block& at) override {
    // A block that overflows this keeps the turn until its end, so there is room for text that a stage made longer.
    const std::size_t positions = has_long_blocks_
                                      ? std::clamp(at.hi - at.lo, usual_ordered_block, 4 * usual_ordered_block)
                                      : usual_ordered_block;
    return buffers_[at.seat].first(std::max(format_->shape().piece_size, 128 * positions));
  }

  void write_piece(const block& at, std::size_t number, std::size_t size) override {
    pieces_.write_piece(number, buffers_[at.seat].first(size), at.seat);
  }

  bool append(const block& at, std::size_t size, bool lets_next_block_in) override {
    if (!turns_.wait(at)) return false;
    const std::vector<piece_writer::room> rooms = pieces_.reserve(size, at.node);
    if (lets_next_block_in) turns_.pass(at);
    pieces_.fill(rooms, buffers_[at.seat].first(size), at);
    return true;
  }

  void commit() override {
    pieces_.finish();
    output_.commit();
  }

 private:
  [[nodiscard]] std::unique_ptr<output_format> begun(std::unique_ptr<output_format> format) const {
    format->begin(output_);
    return format;
  }

  output_file output_;
  std::unique_ptr<output_format> format_;
  piece_writer pieces_;
  turnstile turns_;
  per_seat<io_buffer> buffers_;
  bool has_long_blocks_;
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
