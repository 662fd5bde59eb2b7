#include "files/npy_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>

#include "files/stored_format.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t max_header_size = std::size_t{1} << 20;
constexpr std::size_t max_dimensions = 64;

/// NumPy's letter for each `element_kind`.
constexpr std::string_view kind_letters = "Vuifbc";

/// Parses the Python dictionary in a header.
class dictionary_parser {
 public:
  dictionary_parser(const file& input, std::string_view text, std::uint64_t end) : input_(input), rest_(text) {
    header_.data_offset = end;
  }

  npy_header parse() && {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      if (!keys.insert(key).second) fail("the .npy header repeats a key");
      expect(":");
      value_of(key);
      if (!accept(",") && !rest_.starts_with('}')) expect("}");
    }
    skip_space();
    if (!rest_.empty()) fail("text follows the dictionary in the .npy header");
    if (keys.size() != 3) fail("the .npy header lacks one of descr, fortran_order and shape");
    const auto long_axes = std::ranges::count_if(header_.shape, [](std::uint64_t length) { return length > 1; });
    if (fortran_order_ && long_axes > 1) fail("the array is in Fortran order; save numpy.ascontiguousarray of it");
    return std::move(header_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { input_.fail(header_.data_offset - rest_.size(), cause); }

  void skip_space() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("the .npy header is malformed: expected " + std::string(token));
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : (expect("'"), '\'');
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    // Error messages quote this text, so it must be short and printable.
    const bool printable = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
    if (text.size() == rest_.size() || text.size() > 32 || !printable) fail("the .npy header has a malformed string");
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  void value_of(std::string_view key) {
    if (key == "descr") {
      dtype();
    } else if (key == "shape") {
      shape();
    } else if (key == "fortran_order") {
      fortran_order_ = accept("True");
      if (!fortran_order_) expect("False");
    } else {
      fail("the .npy header has the unknown key '" + std::string(key) + "'");
    }
  }

  void dtype() {
    if (accept("[")) {
      fail("the dtype is structured; open_raw reads its records, from offset " + std::to_string(header_.data_offset));
    }
    const std::string_view whole = quoted();
    std::string_view text = whole;
    header_.big_endian = text.starts_with('>');
    if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
    const std::size_t kind = text.empty() ? std::string_view::npos : kind_letters.find(text[0], 1);
    std::uint32_t size = 0;
    const bool sized =
        kind != std::string_view::npos && std::from_chars(text.begin() + 1, text.end(), size).ptr == text.end();
    header_.scalar = {.kind = static_cast<element_kind>(kind), .scalar_size = size};
    if (!sized || !is_valid(header_.scalar)) fail("the dtype '" + std::string(whole) + "' is not a number or bool");
  }

  void shape() {
    expect("(");
    while (!accept(")")) {
      std::uint64_t length = 0;
      const auto [end, problem] = std::from_chars(rest_.begin(), rest_.end(), length);
      if (problem != std::errc{} || header_.shape.size() == max_dimensions) fail("the shape is malformed");
      if (__builtin_mul_overflow(header_.scalars, length, &header_.scalars)) fail("the shape is impossibly large");
      rest_ = {end, rest_.end()};
      header_.shape.push_back(length);
      accept("L");  // Files saved by Python 2.
      if (!accept(",") && !rest_.starts_with(')')) expect(")");
    }
  }

  const file& input_;
  std::string_view rest_;
  npy_header header_;
  bool fortran_order_ = false;
};

}  // namespace

std::string npy_header::shape_text() const {
  std::string text;
  for (const std::uint64_t length : shape) text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

npy_header read_npy_header(const file& input) {
  struct {
    std::array<char, 6> magic;
    std::uint8_t major, minor;
    std::uint32_t length;
  } start{};
  const std::size_t got = input.read_up_to(0, writable_bytes_of(start), sizeof(start));
  const std::string_view magic(start.magic.data(), std::min(got, start.magic.size()));
  if (magic.starts_with("PK")) input.fail(0, "is a zip archive such as .npz; unzip it to get its .npy files");
  if (!npy_magic.starts_with(magic)) input.fail(0, "not a .npy file (wrong magic number)");
  if (got < sizeof(start)) input.fail(got, "truncated: the file ends inside its header");
  if (start.major < 1 || start.major > 3) {
    input.fail(6, ".npy version " + std::to_string(start.major) + " is not one of the known versions, 1 to 3");
  }
  const std::uint64_t text_offset = start.major == 1 ? 10 : 12;
  const std::size_t length = start.major == 1 ? start.length & 0xffff : start.length;
  const std::uint64_t size = input.size();
  if (text_offset + length > size) input.fail(size, "truncated: the file ends inside its header");
  if (length > max_header_size) input.fail(8, "the .npy header is longer than 1 MiB");
  std::string text(length, '\0');
  input.read_at(text_offset, std::as_writable_bytes(std::span(text)));

  npy_header header = dictionary_parser(input, text, text_offset + length).parse();
  const std::string claim = "shape " + header.shape_text() + " of " + header.scalar.name();
  if (header.scalars > (size - header.data_offset) / header.scalar.size()) {
    input.fail(size, "truncated: the header claims " + claim + ", which is more than the file holds");
  }
  const std::uint64_t end = header.data_offset + header.scalars * header.scalar.size();
  if (end < size) input.fail(end, std::to_string(size - end) + " stray bytes follow the array of " + claim);
  return header;
}

std::string npy_header_bytes(element_type type, std::uint64_t count) {
  constexpr std::size_t size = 128;
  npy_header header;
  header.shape = {count};
  if (type.components > 1) header.shape.push_back(type.components);
  std::string bytes(npy_magic);
  bytes += {'\1', '\0', static_cast<char>(size - 10), '\0'};
  bytes += "{'descr': '";
  bytes += {type.scalar_size == 1 ? '|' : '<', kind_letters[static_cast<std::size_t>(type.kind)]};
  bytes += std::to_string(type.scalar_size) + "', 'fortran_order': False, 'shape': " + header.shape_text() + ", }";
  bytes.resize(size - 1, ' ');
  return bytes + '\n';
}

}  // namespace numastream::detail
