#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "files/text_decoder.hpp"

namespace numastream::detail {

/// Cuts a file that is read from start to end into chunks of whole lines.
/// Where it cuts depends on the text and the sizes asked for, not on how a pipe delivers it.
class text_stream {
 public:
  struct chunk {
    std::string_view text;
    bool complete = true;  ///< False if a pipe ran out of data for now. The next call continues the same chunk.
  };

  explicit text_stream(const text_file& source) : decoder_(source) {}

  /// Reads the lines that start in the next `size` bytes into `buffer`.
  chunk take(io_buffer& buffer, std::size_t size);

  [[nodiscard]] bool ended() const noexcept { return ended_; }
  [[nodiscard]] const text_decoder& decoder() const noexcept { return decoder_; }

 private:
  std::optional<std::size_t> pull(std::span<std::byte> out);
  std::string_view cut(std::string_view text, std::size_t size);

  text_decoder decoder_;
  std::vector<std::byte> carried_;  // Bytes that were read past the end of the last chunk.
  std::size_t carried_used_ = 0;    // How many of those have been used since.
  std::size_t filled_ = 0;          // Bytes in the buffer that do not make a whole line yet.
  std::size_t remaining_ = 0;       // Bytes that an incomplete chunk still lacks.
  std::uint64_t offset_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace numastream::detail
