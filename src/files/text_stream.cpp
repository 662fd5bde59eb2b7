#include "files/text_stream.hpp"

#include <algorithm>

#include "files/line_splitter.hpp"

namespace numastream::detail {

std::optional<std::size_t> text_stream::pull(std::span<std::byte> out) {
  const byte_span carried = byte_span(carried_).subspan(carried_used_);
  if (carried.empty()) {
    carried_.clear();
    carried_used_ = 0;
    return decoder_.read(out);
  }
  const std::size_t size = std::min(out.size(), carried.size());
  std::copy_n(carried.data(), size, out.data());
  carried_used_ += size;
  return size;
}

/// Keeps the first `size` bytes of `text` as a chunk, and carries the rest over.
std::string_view text_stream::cut(std::string_view text, std::size_t size) {
  const byte_span rest = std::as_bytes(std::span(text)).subspan(size);
  if (carried_.empty()) {
    carried_.assign(rest.begin(), rest.end());
  } else {
    carried_used_ -= rest.size();
  }
  text = text.substr(0, size);
  if (offset_ == 0) text = without_byte_order_mark(decoder_.input(), text);
  if (after_return_ && text.starts_with('\n')) text.remove_prefix(1);
  after_return_ = text.ends_with('\r');
  offset_ += size;
  filled_ = 0;
  return text;
}

text_stream::chunk text_stream::take(io_buffer& buffer, std::size_t size) {
  constexpr std::size_t usual_line = 256;
  if (remaining_ == 0) remaining_ = std::min(size, max_chunk_size);
  for (const std::size_t searched = filled_;;) {
    const std::size_t before = filled_;
    const std::size_t wanted =
        before < remaining_ ? remaining_ - before : std::min(before - remaining_, max_chunk_size);
    const std::span room = buffer.first(before + wanted + usual_line + text_padding);
    const std::optional<std::size_t> got = pull(room.subspan(before, wanted + usual_line));
    filled_ += got.value_or(0);
    const std::string_view text = as_text(room.first(filled_));
    if (!got) {
      const std::size_t last = text.substr(searched).find_last_of("\r\n");
      if (last == std::string_view::npos) return {.text = {}, .complete = false};
      remaining_ -= searched + last + 1;
      return {.text = cut(text, searched + last + 1), .complete = false};
    }
    const std::size_t end = find_line_end(text, std::max(before, remaining_ - 1));
    const std::string_view open_line = text.substr(0, end);
    check_line_size(decoder_.input(), open_line, offset_ + open_line.size());
    ended_ = *got == 0;
    if (ended_ || end != std::string_view::npos) {
      remaining_ = 0;
      return {.text = cut(text, ended_ ? text.size() : end + 1)};
    }
  }
}

}  // namespace numastream::detail
