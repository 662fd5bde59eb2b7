#include "files/text_window.hpp"

#include <algorithm>

#include "files/line_splitter.hpp"

namespace numastream::detail {

void text_window::read_more(std::size_t size) {
  const std::size_t held = text_.size();
  size = std::min<std::uint64_t>(size, size_ - offset_ - held);
  const std::span bytes = buffer_->first(held + size + text_padding).first(held + size);
  input_.read_at(offset_ + held, bytes.subspan(held));
  text_ = as_text(bytes);
}

/// The index just past the first terminator at or after `from`, or that of the file's end.
std::size_t text_window::end_of_line(std::size_t from) {
  for (const std::size_t start = from;;) {
    const std::size_t end = find_line_end(text_, from);
    const std::string_view open_line = text_.substr(0, end);
    check_line_size(input_, open_line, offset_ + open_line.size());
    if (end != std::string_view::npos) return end + 1;
    if (offset_ + text_.size() == size_) return text_.size();
    from = text_.size();
    read_more(std::min(from - start, max_chunk_size));
  }
}

std::string_view text_window::take(std::uint64_t& from, std::uint64_t to, std::uint64_t read_limit) {
  constexpr std::size_t least_read = 4096;
  constexpr std::size_t usual_line = 512;
  // Whether a line starts at `from` depends on the byte before it.
  const std::uint64_t before = from == 0 ? 0 : from - 1;
  has_just_read_ = before < offset_ || from >= usable_end_;
  if (has_just_read_) {
    // The kernel's copy is fastest when source and target have the same offset within a cache line.
    offset_ = before / 64 * 64;
    usable_end_ = std::min({std::max(read_limit, from + least_read), offset_ + max_chunk_size, size_});
    text_ = {};
    read_more(usable_end_ - offset_ + usual_line);
  }
  const bool at_start = from == 0;
  from = std::min(to, usable_end_);
  const std::size_t last = from - 1 - offset_;

  std::size_t start = 0;
  if (!at_start) {
    const std::size_t end = find_line_end(text_.substr(0, last), before - offset_);
    if (end == std::string_view::npos) return {};
    start = end + (text_.substr(end, 2) == "\r\n" ? 2 : 1);
    if (start > last) return {};
  }
  const std::size_t end = end_of_line(last);
  const std::string_view lines = text_.substr(start, end - start);
  return at_start ? without_byte_order_mark(input_, lines) : lines;
}

}  // namespace numastream::detail
