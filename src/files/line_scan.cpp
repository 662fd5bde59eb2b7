#include "numastream/detail/files/line_scan.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "files/line_splitter.hpp"
#include "files/page_cache.hpp"
#include "files/text_stream.hpp"
#include "files/text_window.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {
namespace {

/// Whole lines that a worker has read.
struct text_chunk {
  std::string_view text;
  std::string_view file;
  std::uint64_t first_number = 0;
};

enum class outcome : std::uint8_t { chunk, positions_done, stream_ended };

/// A file that is read from start to end, with its lines counted and its bytes measured.
class streamed_file {
 public:
  streamed_file(const text_file& source, bool numbered, cache_meter meter, progress_counter progress)
      : path_(source.path()), stream_(source), numbered_(numbered), meter_(std::move(meter)), progress_(progress) {}

  [[nodiscard]] bool ended() const noexcept { return stream_.ended(); }

  /// Reads the next chunk. False if a pipe had no more data for now, and the chunk is not complete.
  bool take(const block& at, io_buffer& buffer, std::size_t size, text_chunk& chunk) {
    const text_decoder& decoder = stream_.decoder();
    const std::uint64_t offset = decoder.offset();
    const text_stream::chunk taken = stream_.take(buffer, size);
    chunk = {.text = taken.text, .file = path_, .first_number = next_number_};
    if (numbered_) next_number_ += count_lines(taken.text);
    if (const std::uint64_t bytes = decoder.offset() - offset; at.meter != nullptr && bytes > 0) {
      if (decoder.is_regular()) meter_.locate(decoder.input(), offset, bytes);
      decoder.is_regular() ? meter_.note(at.traffic(), access::read, bytes)
                           : at.traffic().note_unknown(access::read, "pipes and the like have no page cache", bytes);
    }
    progress_.add(at, decoder.offset() - offset);
    return taken.complete;
  }

 private:
  std::string_view path_;
  text_stream stream_;
  bool numbered_;
  std::uint64_t next_number_ = 1;
  cache_meter meter_;
  progress_counter progress_;
};

std::optional<std::uint64_t> total_size(const std::vector<text_file>& files) {
  std::uint64_t total = 0;
  for (const text_file& source : files) {
    if (!source.size()) return std::nullopt;
    total += *source.size();
  }
  return total;
}

/// Splits chunks into batches of lines. They are short, so that a worker with a slow callback notices a failure soon.
class batching_scan : public line_scan {
 public:
  batching_scan(std::vector<text_file> files, bool numbered, const run& owner)
      : files_(std::move(files)),
        numbered_(numbered),
        blank_meter_(owner),
        progress_(owner.count_progress(total_size(files_), progress_unit::bytes)),
        seats_(owner) {}

  void start(const block& at, std::size_t lo, std::size_t hi) final {
    seat& own = seats_[at.seat];
    own.lo = lo;
    own.hi = hi;
    own.chunk = {};
    own.pacing.pause();
  }

  line_batch next(const block& at) final {
    seat& own = seats_[at.seat];
    own.pacing.spend(std::exchange(own.handed_out, 0));
    for (;;) {
      if (!at.wanted()) return {.lines = {}, .file = {}, .stream_ended = true};
      if (!own.chunk.text.empty()) break;
      const outcome result = own.lo < own.hi ? next_chunk(at, own) : outcome::positions_done;
      if (result != outcome::chunk) return {.lines = {}, .file = {}, .stream_ended = result == outcome::stream_ended};
    }
    const std::span room = std::span(own.lines).first(std::min(own.lines.size(), own.pacing.next_step()));
    own.handed_out = split_lines(own.chunk.text, room);
    return {.lines = room.first(own.handed_out),
            .file = own.chunk.file,
            .first_number = std::exchange(own.chunk.first_number, own.chunk.first_number + own.handed_out)};
  }

 protected:
  struct seat {
    std::size_t lo = 0;  // The positions that are still to be read.
    std::size_t hi = 0;
    io_buffer buffer;
    text_chunk chunk;
    std::array<std::string_view, 512> lines;
    std::size_t handed_out = 0;
    pace pacing{1};
  };

  /// Sets `own.chunk`, perhaps to nothing, and advances `own.lo`.
  virtual outcome next_chunk(const block& at, seat& own) = 0;

  std::vector<text_file> files_;
  bool numbered_;
  cache_meter blank_meter_;
  progress_counter progress_;

 private:
  per_seat<seat> seats_;
};

/// For pipes, or one large compressed file: workers take turns to read a chunk, and process the chunks in parallel.
class serial_scan final : public batching_scan {
 public:
  using batching_scan::batching_scan;

  [[nodiscard]] extent positions() const override {
    const bool is_live = !total_size(files_);
    const bool is_read_once = is_live || std::ranges::any_of(files_, names_standard_input, &text_file::path);
    return {.size = endless,
            .largest_block = max_chunk_size,
            .may_wait = is_live,
            .access = is_read_once ? source_access::one_reader : source_access::by_skimming};
  }

  home home_of(std::size_t /*position*/) override { return {}; }

 private:
  outcome next_chunk(const block& at, seat& own) override {
    // The whole block is read in its first step, so later steps have nothing to do.
    if (own.lo != at.lo) return outcome::positions_done;
    if (!turns_.wait(at)) return outcome::stream_ended;
    // Before waiting for more input, have later stages hand on the lines that they hold.
    if (std::exchange(silent_, false) && !at.flush_downstream()) return outcome::stream_ended;
    if (!current_ || current_->ended()) {
      if (next_file_ == files_.size()) {
        turns_.close_after(at);
        return outcome::stream_ended;
      }
      current_.emplace(files_[next_file_++], numbered_, blank_meter_, progress_);
    }
    silent_ = !current_->take(at, own.buffer, at.hi - at.lo, own.chunk);
    if (!silent_) {
      own.lo = own.hi;
      turns_.pass(at);
    }
    return outcome::chunk;
  }

  turnstile turns_;
  std::size_t next_file_ = 0;
  std::optional<streamed_file> current_;
  bool silent_ = false;
};

/// For files that workers read independently. Positions are the files' bytes, end to end. A file that cannot be split
/// goes whole to the block that has its first byte.
class parallel_scan final : public batching_scan {
 public:
  parallel_scan(std::vector<text_file> files, bool numbered, const run& owner)
      : batching_scan(std::move(files), numbered, owner),
        starts_(starts_of(files_)),
        homes_(owner, starts_.back(), max_chunk_size),
        readers_(owner) {}

  [[nodiscard]] extent positions() const override {
    // Blocks are kept large, since a collector starts and merges a state for each.
    return {.size = starts_.back(),
            .smallest_block = std::clamp<std::size_t>(std::bit_floor(starts_.back() / 256), 1, 4 * max_chunk_size),
            .largest_block = max_chunk_size};
  }

  home home_of(std::size_t position) override {
    return homes_.home_of(position, [&](std::size_t first, std::size_t count) {
      const std::size_t index = file_at(first);
      return cached_node(files_[index].open(), first - starts_[index], std::min(count, starts_[index + 1] - first));
    });
  }

 private:
  struct reader {
    std::size_t file = endless;
    std::optional<text_window> window;
    std::optional<streamed_file> stream;
    std::optional<cache_meter> meter;
  };

  static std::vector<std::size_t> starts_of(const std::vector<text_file>& files) {
    std::vector<std::size_t> starts{0};
    for (const text_file& source : files) starts.push_back(starts.back() + std::max<std::size_t>(*source.size(), 1));
    return starts;
  }

  [[nodiscard]] std::size_t file_at(std::size_t position) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
  }

  outcome next_chunk(const block& at, seat& own) override {
    reader& mine = readers_[at.seat];
    const std::size_t index = file_at(own.lo);
    const text_file& source = files_[index];
    const std::size_t start = starts_[index];
    if (std::exchange(mine.file, index) != index) {
      mine.window.reset();
      mine.stream.reset();
    }
    if (source.splittable() && !numbered_ && source.size() > 0) {
      if (!mine.window) mine.window.emplace(source, own.buffer);
      std::uint64_t from = own.lo - start;
      own.chunk.text = mine.window->take(from, own.hi - start, at.hi - start);
      if (at.meter != nullptr) measure(at, mine, own.lo - start, start + from - own.lo);
      progress_.add(at, start + from - own.lo);
      own.lo = start + from;
    } else if (own.lo == start && !(mine.stream && mine.stream->ended())) {
      if (!mine.stream) mine.stream.emplace(source, numbered_, blank_meter_, progress_);
      mine.stream->take(at, own.buffer, max_chunk_size, own.chunk);
    } else {
      mine.stream.reset();
      own.lo = starts_[index + 1];
    }
    return outcome::chunk;
  }

  void measure(const block& at, reader& mine, std::uint64_t offset, std::uint64_t size) const {
    if (!mine.meter) mine.meter.emplace(blank_meter_);
    if (mine.window->has_just_read()) mine.meter->locate(mine.window->input(), offset, size);
    mine.meter->note(at.traffic(), access::read, size);
  }

  std::vector<std::size_t> starts_;
  cache_homes homes_;
  per_seat<reader> readers_;
};

/// The choice decides where blocks are cut, so it must depend on the input alone, and never on the workers.
bool should_take_turns(const std::vector<text_file>& files, bool numbered) {
  const std::optional<std::uint64_t> total = total_size(files);
  if (!total) return true;
  std::uint64_t largest_compressed = 0;
  for (const text_file& source : files) {
    if (!source.splittable()) largest_compressed = std::max(largest_compressed, *source.size());
  }
  return largest_compressed > *total / 3 * 2 || (numbered && largest_compressed == 0);
}

}  // namespace

std::shared_ptr<line_scan> line_scan::open(const std::vector<std::string>& paths, bool numbered, const run& owner) {
  std::vector<text_file> files(paths.begin(), paths.end());
  if (should_take_turns(files, numbered)) return std::make_shared<serial_scan>(std::move(files), numbered, owner);
  return std::make_shared<parallel_scan>(std::move(files), numbered, owner);
}

}  // namespace numastream::detail
