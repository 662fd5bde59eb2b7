#include "numastream/any_file.hpp"

#include <array>
#include <memory>
#include <span>
#include <string_view>

#include "files/number_text.hpp"
#include "numastream/detail/files/line_source.hpp"
#include "numastream/detail/files/record_store.hpp"
#include "numastream/detail/files/write.hpp"
#include "numastream/error.hpp"

namespace numastream {
namespace detail {
namespace {

using bytes = std::span<const std::byte>;

/// Yields a store's elements as bytes, many at a time.
struct bytes_source : source {
  using output = element<bytes&&, fleeting<unknown_buffer>>;
  static constexpr detail::shape shape{.one_each = false};

  extent open(const run& owner) {
    scan = records.scan(owner);
    return scan->positions();
  }

  template <class Sink>
  bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    while (lo < hi) {
      const bytes batch = scan->read(at, lo, hi);
      if (!sink(bytes(batch))) return false;
      lo += batch.size() / records.type().size();
    }
    return true;
  }

  const record_store& records;
  std::shared_ptr<record_scan> scan{};
};

record_store open_records(const any_file& file) {
  if (file.format == file_format::stored) return record_store::open(file.path, {}, {});
  if (file.format == file_format::npy) return record_store::open_npy(file.path, {}, {});
  if (file.format == file_format::text) throw error("a text file has no header to describe and no checksums to verify");
  return record_store::open_raw(file.path, number_type_named(file.type).type, file.raw);
}

file_summary summary_of(const record_store& records) {
  return {records.type().name(records.description()), records.type().size(), records.size(), records.stored_bytes()};
}

void read_through(const record_store& records) {
  const run_settings settings;
  const run owner(settings);
  bytes_source node{{}, records};
  execute(node, owner, owner.plan(node.open(owner), block_order::in_order),
          [&](const block& at) { return push_block(node, at, [](bytes /*batch*/) { return true; }); });
}

/// Calls `use` with elements as they are or, given their type as `text`, with a line for each.
template <class Use>
bool emit(bytes elements, const number_type* text, const Use& use) {
  if (text == nullptr) return use(elements.data(), elements.size());
  for (std::size_t i = 0; i < elements.size(); i += text->type.size()) {
    if (!text->with_line(&elements[i], use)) return false;
  }
  return true;
}

/// The output of a conversion.
struct destination {
  void copy_records(const record_store& records) const {
    const number_type* const text = format == file_format::text ? &number_type_named(records.type().name()) : nullptr;
    write(bytes_source{{}, records}, records.type(), records.description(),
          [&](bytes elements, const auto& use) { return emit(elements, text, use); });
  }

  void copy_text(const any_file& input) const {
    const number_type& number = number_type_named(input.type);
    const number_type* const text = format == file_format::text ? &number : nullptr;
    write(line_source<true>{{}, {input.path.string()}}, number.type, {},
          [&](const numbered_line& line, const auto& use) {
            std::array<std::byte, 8> parsed{};
            return !parse_line(line, number, parsed.data()) || emit(bytes(parsed).first(number.type.size()), text, use);
          });
  }

  template <node Node, class WithBytes>
  void write(Node node, element_type type, std::string_view description, WithBytes with_bytes) const {
    const run_settings settings;
    const run owner(settings);
    const file_writer::owned output = create(type, description, owner);
    write_in_order(node, node.open(owner), owner, *output, with_bytes);
    output->commit();
  }

  [[nodiscard]] file_writer::owned create(element_type type, std::string_view description, const run& owner) const {
    if (format == file_format::stored) return file_writer::stored(path, type, description, options.stored, owner);
    if (format == file_format::npy) return file_writer::npy(path, type, owner);
    if (format == file_format::raw) return file_writer::raw(path, type, options.raw, owner);
    return file_writer::text(path, owner);
  }

  const file_path& path;
  file_format format;
  convert_options options;
};

}  // namespace
}  // namespace detail

file_summary describe_file(const any_file& file) { return detail::summary_of(detail::open_records(file)); }

file_summary verify_file(const any_file& file) {
  const detail::record_store records = detail::open_records(file);
  detail::read_through(records);
  return detail::summary_of(records);
}

void convert_file(const any_file& input, const file_path& output, file_format format, convert_options options) {
  const detail::destination target{output, format, options};
  input.format == file_format::text ? target.copy_text(input) : target.copy_records(detail::open_records(input));
}

}  // namespace numastream
