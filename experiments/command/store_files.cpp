#include "command/store_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "command/store_numbers.hpp"
#include "numastream/detail/files/line_source.hpp"
#include "numastream/detail/files/write.hpp"
#include "numastream/file_error.hpp"

namespace numastream::command {
namespace {

using bytes = std::span<const std::byte>;

std::optional<file_format> format_by_name(const std::filesystem::path& path) {
  const std::string ending = path.extension();
  if (ending == ".nsc") return file_format::stored;
  if (ending == ".npy" || ending == ".npz") return file_format::npy;
  if (ending == ".bin" || ending == ".raw") return file_format::raw;
  if (ending == ".txt" || ending == ".csv" || path == "-") return file_format::text;
  const bool compressed = ending == ".gz" || ending == ".zst";
  if (compressed && format_by_name(path.stem()).value_or(file_format::text) == file_format::text) {
    return file_format::text;
  }
  return std::nullopt;
}

std::optional<file_format> format_of_input(const std::string& path) {
  std::string start(6, '\0');
  // Peeking into a pipe would take the bytes away.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path).read(start.data(), 6);
  if (start == "\x89NSC\r\n") return file_format::stored;
  return start == "\x93NUMPY" ? file_format::npy : format_by_name(path);
}

file_format choose_format(const std::string& given, std::optional<file_format> evident, const std::string& path,
                          const char* option) {
  if (!given.empty()) return static_cast<file_format>(std::ranges::find(format_names, given) - format_names.begin());
  if (!evident) throw file_error(path, {}, fmt::format("cannot tell its format; give {} stored|npy|raw|text", option));
  return *evident;
}

/// Yields a store's elements as stretches of bytes.
struct stretches_node : detail::source {
  using output = detail::element<bytes&&, detail::fleeting<detail::unknown_buffer>>;
  static constexpr detail::shape shape{.one_each = false};

  detail::extent open(const detail::run& owner) {
    scan = records.scan(owner);
    return scan->positions();
  }

  template <class Sink>
  bool push(const detail::block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    while (lo < hi) {
      const bytes stretch = scan->read(at, lo, hi);
      if (!sink(bytes(stretch))) return false;
      lo += stretch.size() / records.type().size();
    }
    return true;
  }

  const detail::record_store& records;
  std::shared_ptr<detail::record_scan> scan{};
};

class converter {
 public:
  explicit converter(const conversion& job)
      : job_(job),
        from_(choose_format(job.from, format_of_input(job.input), job.input, "--from")),
        to_(choose_format(job.to, format_by_name(job.output), job.output, "--to")) {
    if (job.compress && to_ != file_format::stored) throw error("--compress applies only to stored output");
    if (job.offset != 0 && from_ != file_format::raw) throw error("--offset applies only to raw input");
    if (!job.byte_order.empty() && from_ != file_format::raw && to_ != file_format::raw) {
      throw error("--byte-order applies only to raw input or output");
    }
    if (job.type.empty() && (from_ == file_format::raw || from_ == file_format::text)) {
      throw file_error(job.input, {}, "does not say what type its numbers have; give --type, such as --type float64");
    }
  }

  void run() const { from_ == file_format::text ? copy_text() : copy_records(open_records()); }

 private:
  [[nodiscard]] std::endian byte_order() const {
    return job_.byte_order == "big" ? std::endian::big : std::endian::little;
  }

  [[nodiscard]] detail::record_store open_records() const {
    if (from_ == file_format::raw) {
      return detail::record_store::open_raw(job_.input, number_type_named(job_.type).type,
                                            {.offset = job_.offset, .byte_order = byte_order()});
    }
    detail::record_store records = open_self_describing(job_.input, from_);
    if (!job_.type.empty() && records.type().name() != job_.type) {
      throw file_error(job_.input, {}, fmt::format("holds {}, but --type says {}", records.type().name(), job_.type));
    }
    return records;
  }

  template <detail::node Node, class WithBytes>
  void write(Node node, detail::element_type type, std::string_view description, WithBytes with_bytes) const {
    const detail::run_settings settings;
    const detail::run owner(settings);
    const std::endian order = from_ == file_format::raw ? std::endian::little : byte_order();
    using writer = detail::file_writer;
    const writer::owned output = to_ == file_format::stored
                                     ? writer::stored(job_.output, type, description, {job_.compress}, owner)
                                 : to_ == file_format::npy ? writer::npy(job_.output, type, owner)
                                 : to_ == file_format::raw ? writer::raw(job_.output, type, {order}, owner)
                                                           : writer::text(job_.output, owner);
    detail::write_in_order(node, node.open(owner), owner, *output, with_bytes);
    output->commit();
  }

  /// Calls `use` with elements as they are or, given their type as `text`, with a line for each.
  template <class Use>
  static bool emit(bytes elements, const number_type* text, const Use& use) {
    if (text == nullptr) return use(elements.data(), elements.size());
    for (std::size_t i = 0; i < elements.size(); i += text->type.size()) {
      if (!text->with_line(&elements[i], use)) return false;
    }
    return true;
  }

  void copy_records(const detail::record_store& records) const {
    const number_type* const text = to_ == file_format::text ? &number_type_named(records.type().name()) : nullptr;
    write(stretches_node{{}, records}, records.type(), records.description(),
          [&](bytes elements, const auto& use) { return emit(elements, text, use); });
  }

  void copy_text() const {
    const number_type& number = number_type_named(job_.type);
    const number_type* const text = to_ == file_format::text ? &number : nullptr;
    write(
        detail::line_source<true>{{}, {job_.input}}, number.type, {}, [&](const numbered_line& line, const auto& use) {
          std::array<std::byte, 8> element{};
          return !parse_line(line, number, element.data()) || emit(bytes(element).first(number.type.size()), text, use);
        });
  }

  const conversion& job_;
  file_format from_;
  file_format to_;
};

}  // namespace

file_format self_describing_format(const std::string& path) {
  return format_of_input(path) == file_format::npy ? file_format::npy : file_format::stored;
}

detail::record_store open_self_describing(const std::string& path, file_format format) {
  return format == file_format::npy ? detail::record_store::open_npy(path, {}, {})
                                    : detail::record_store::open(path, {}, {});
}

void read_through(const detail::record_store& records) {
  const detail::run_settings settings;
  const detail::run owner(settings);
  stretches_node node{{}, records};
  detail::execute(
      node, owner, owner.plan(node.open(owner), detail::block_order::in_order),
      [&](const detail::block& at) { return detail::push_block(node, at, [](bytes /*stretch*/) { return true; }); });
}

void convert(const conversion& job) { converter(job).run(); }

}  // namespace numastream::command
