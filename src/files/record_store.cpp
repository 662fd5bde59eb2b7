#include "numastream/detail/files/record_store.hpp"

#include <algorithm>
#include <cstring>

#include "files/page_cache.hpp"
#include "files/record_cursor.hpp"

namespace numastream::detail {
namespace {

class file_scan final : public record_scan {
 public:
  file_scan(const record_file& source, const std::byte* image, const run& owner)
      : source_(&source),
        image_(image),
        homes_(owner, source.count, source.block_length),
        seats_(owner),
        blank_meter_(owner) {}

  [[nodiscard]] extent positions() const override {
    // A worker must read a block of the file whole, so only a small file has its blocks shared among workers.
    const std::size_t largest = std::bit_floor(source_->block_length);
    return {.size = source_->count,
            .smallest_block = std::clamp<std::size_t>(std::bit_floor(source_->count / 64), 1, largest),
            .largest_block = largest,
            .block_growth = std::max<std::size_t>(array_extent(source_->count).block_growth * usual_ordered_block /
                                                      std::max(largest, usual_ordered_block),
                                                  1)};
  }

  home home_of(std::size_t position) override {
    if (image_ != nullptr) return {.address = image_ + (offset_near(position) - source_->data_offset)};
    if (source_->direct) return {.is_in_cold_file = true};
    return homes_.home_of(position, [&](std::size_t first, std::size_t count) {
      const std::uint64_t offset = offset_near(first);
      return cached_node(source_->input, offset, std::max(offset, offset_near(first + count - 1)) - offset);
    });
  }

  byte_span read(const block& at, std::size_t lo, std::size_t hi) override {
    std::optional<seat>& own = seats_[at.seat];
    if (!own) own.emplace(*source_, image_, blank_meter_);
    const byte_span elements = own->cursor.read(lo, hi);
    if (at.meter != nullptr) measure(at, *own, lo, lo + elements.size() / source_->type.size());
    return elements;
  }

 private:
  struct seat {
    seat(const record_file& source, const std::byte* image, cache_meter blank)
        : cursor(source, image), meter(std::move(blank)) {}

    record_cursor cursor;
    cache_meter meter;
    std::optional<std::uint64_t> located;  // The offset of the block that the meter knows.
  };

  /// Where an element lies, or in a compressed file where its block does.
  [[nodiscard]] std::uint64_t offset_near(std::size_t position) const {
    const std::uint64_t plain = source_->data_offset + position * source_->type.size();
    if (source_->data_end - source_->data_offset == source_->count * source_->type.size()) return plain;
    return record_cursor(*source_, image_).entry_of(position / source_->block_length).offset;
  }

  void measure(const block& at, seat& own, std::size_t lo, std::size_t hi) const {
    const auto [offset, size] = own.cursor.stored_range(lo, hi);
    if (image_ != nullptr) return at.traffic().note(access::read, image_ + (offset - source_->data_offset), size);
    if (source_->direct)
      return at.traffic().note_unknown(access::read, "O_DIRECT reads from the device, past the page cache", size);
    const index_entry& whole = own.cursor.block();
    if (std::exchange(own.located, whole.offset) != whole.offset) {
      own.meter.locate(source_->input, whole.offset, whole.size);
    }
    own.meter.note(at.traffic(), access::read, size);
  }

  const record_file* source_;
  const std::byte* image_;
  cache_homes homes_;
  per_seat<std::optional<seat>> seats_;
  cache_meter blank_meter_;
};

void load_block(const record_file& source, record_cursor& cursor, std::size_t block, std::byte* image) {
  const byte_span stored = cursor.read_block(block);
  const index_entry& entry = cursor.block();
  std::copy_n(stored.data(), stored.size(), image + (entry.offset - source.data_offset));
  if (source.has_index) {
    std::memcpy(image + (source.data_end - source.data_offset) + block * sizeof(entry), &entry, sizeof(entry));
  }
}

}  // namespace

record_store::record_store(record_file&& opened) : file_(std::make_shared<const record_file>(std::move(opened))) {}

record_store record_store::open(const file_path& path, std::optional<element_type> type, open_options options,
                                std::string_view description) {
  return record_store(open_stored_file(path.string(), type, options, description));
}

record_store record_store::open_raw(const file_path& path, element_type type, raw_options options) {
  return record_store(open_raw_file(path.string(), type, options));
}

record_store record_store::open_npy(const file_path& path, std::optional<element_type> type, npy_options options) {
  return record_store(open_npy_file(path.string(), type, options));
}

element_type record_store::type() const noexcept { return file_->type; }

std::string_view record_store::description() const noexcept { return file_->description; }

std::size_t record_store::size() const noexcept { return file_->count; }

std::size_t record_store::stored_bytes() const noexcept {
  return file_->data_end - file_->data_offset + (file_->has_index ? file_->blocks() * sizeof(index_entry) : 0);
}

record_store record_store::load(const executor& workers, std::optional<placement> where) const {
  if (image_) return *this;
  run_settings settings;
  settings.executor = workers;
  const run owner(settings);
  // Stripes count elements, and those of a compressed file take about equally many bytes.
  const auto stripes_in_bytes = [&] {
    if (size() / owner.seats() <= file_->block_length) return std::vector<stripe>();
    std::vector<stripe> stripes =
        deal_stripes(size(), std::max<std::size_t>(ordered_block_for(size()), file_->block_length), owner.layout());
    const double bytes_each = static_cast<double>(file_->data_end - file_->data_offset) / static_cast<double>(size());
    for (stripe& each : stripes) each.end = static_cast<std::size_t>(static_cast<double>(each.end) * bytes_each);
    stripes.back().end = stored_bytes();
    return stripes;
  };
  const auto image =
      std::make_shared<const placed_memory>(owner.allocate_beside(stored_bytes(), 1, 1, where, stripes_in_bytes));
  per_seat<std::optional<record_cursor>> cursors(owner);
  const auto home_of = [&, bytes_each = (file_->data_end - file_->data_offset) /
                                        std::max<std::size_t>(file_->blocks(), 1)](std::size_t block) {
    return home{.node =
                    spread_node_of(static_cast<std::byte*>(image->data()) + (block * bytes_each) + (bytes_each / 2))};
  };
  owner.execute(owner.plan({.size = file_->blocks()}, block_order::any), home_of, [&](const block& at) {
    std::optional<record_cursor>& cursor = cursors[at.seat];
    if (!cursor) cursor.emplace(*file_);
    for (std::size_t i = at.lo; i < at.hi && at.wanted(); ++i) {
      load_block(*file_, *cursor, i, static_cast<std::byte*>(image->data()));
    }
    return true;
  });
  record_store loaded = *this;
  loaded.image_ = image;
  return loaded;
}

std::shared_ptr<record_scan> record_store::scan(const run& owner) const {
  return std::make_shared<file_scan>(*file_, image_ ? static_cast<const std::byte*>(image_->data()) : nullptr, owner);
}

}  // namespace numastream::detail
