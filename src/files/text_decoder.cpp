#include "files/text_decoder.hpp"

#include <fcntl.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "files/malformed.hpp"

namespace numastream::detail {

class text_decoder::decompressor {
 public:
  decompressor() = default;
  decompressor(const decompressor&) = delete;
  decompressor& operator=(const decompressor&) = delete;
  virtual ~decompressor() = default;

  /// Uses up the front of `in`, and returns how much of `out` it filled. Throws `malformed`.
  virtual std::size_t step(byte_span& in, std::span<std::byte> out) = 0;

  /// Whether the input may end here: after a whole member or frame.
  bool complete = false;
};

namespace {

constexpr std::size_t raw_size = std::size_t{64} << 10;
constexpr int patience_milliseconds = 20;

class gzip_decompressor final : public text_decoder::decompressor {
 public:
  gzip_decompressor() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~gzip_decompressor() override { inflateEnd(&stream_); }

  std::size_t step(byte_span& in, std::span<std::byte> out) override {
    if (complete) {
      // Tape and block devices pad a file with zeros.
      while (!in.empty() && in[0] == std::byte{0}) in = in.subspan(1);
      if (in.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    in = in.last(stream_.avail_in);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw malformed(std::string("corrupt gzip data: ") + (stream_.msg != nullptr ? stream_.msg : zError(result)));
    }
    complete = result == Z_STREAM_END;
    return out.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class zstd_decompressor final : public text_decoder::decompressor {
 public:
  zstd_decompressor() {
    if (!context_) throw std::bad_alloc();
  }

  std::size_t step(byte_span& in, std::span<std::byte> out) override {
    if (complete && in.empty()) return 0;
    ZSTD_inBuffer input{.src = in.data(), .size = in.size(), .pos = 0};
    ZSTD_outBuffer output{.dst = out.data(), .size = out.size(), .pos = 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) throw malformed(std::string("unreadable zstd data: ") + ZSTD_getErrorName(result));
    in = in.subspan(input.pos);
    complete = result == 0;
    return output.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

text_decoder::text_decoder(const text_file& source) : input_(source.open()), size_(source.size()) {
  // A larger pipe lets its writer run ahead while the workers are busy. Anything else refuses this, harmlessly.
  if (!size_) ::fcntl(input_.descriptor(), F_SETPIPE_SZ, 4 * max_chunk_size);
}

text_decoder::~text_decoder() = default;

std::optional<std::size_t> text_decoder::read_raw(std::span<std::byte> out) {
  if (ended_) return 0;
  std::size_t got = 0;
  if (size_) {
    got = std::min<std::uint64_t>(out.size(), *size_ - offset_);
    input_.read_at(offset_, out.first(got));
  } else {
    if (!input_.readable_within(patience_milliseconds)) return std::nullopt;
    got = input_.read_next(offset_, out);
  }
  offset_ += got;
  ended_ = got == 0;
  return got;
}

bool text_decoder::read_more_pending() {
  const std::span<std::byte> raw = raw_.first(raw_size);
  const std::optional<std::size_t> got = read_raw(raw.subspan(pending_.size()));
  if (got) pending_ = raw.first(pending_.size() + *got);
  return got.has_value();
}

std::optional<std::size_t> text_decoder::read(std::span<std::byte> out) {
  if (!identified_) {
    while (!ended_ && could_begin_signature(as_text(pending_))) {
      if (!read_more_pending()) return std::nullopt;
    }
    const text_encoding encoding = encoding_of(input_, as_text(pending_));
    if (encoding == text_encoding::gzip) decompressor_ = std::make_unique<gzip_decompressor>();
    if (encoding == text_encoding::zstd) decompressor_ = std::make_unique<zstd_decompressor>();
    identified_ = true;
  }
  if (decompressor_) return decompress(out);
  if (pending_.empty()) return read_raw(out);
  const std::size_t size = std::min(out.size(), pending_.size());
  std::copy_n(pending_.data(), size, out.data());
  pending_ = pending_.subspan(size);
  return size;
}

std::optional<std::size_t> text_decoder::decompress(std::span<std::byte> out) {
  for (;;) {
    try {
      if (const std::size_t made = decompressor_->step(pending_, out); made > 0) return made;
    } catch (const malformed& problem) {
      input_.fail(offset_ - pending_.size(), problem.what());
    }
    if (!pending_.empty()) continue;
    if (ended_ && !decompressor_->complete) input_.fail(offset_, "truncated: the compressed data ends too soon");
    if (ended_) return 0;
    if (!read_more_pending()) return std::nullopt;
  }
}

}  // namespace numastream::detail
