#include "files/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "base/escaped.hpp"
#include "numastream/any_file.hpp"
#include "numastream/detail/files/write.hpp"
#include "numastream/file_error.hpp"

namespace numastream {
namespace detail {
namespace {

template <class T>
std::errc parse(std::string_view text, std::byte* element) {
  std::conditional_t<std::same_as<T, bool>, std::uint8_t, T> value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  std::memcpy(element, &value, sizeof(value));
  if (end != text.end()) return std::errc::invalid_argument;
  return std::same_as<T, bool> && value > 1 ? std::errc::result_out_of_range : problem;
}

template <class T>
bool with_line(const std::byte* element, number_type::byte_user use) {
  T value;
  std::memcpy(&value, element, sizeof(value));
  return with_line_bytes(value, use);
}

template <class... Ts>
constexpr std::array table_of{number_type{element_type_of<Ts>, parse<Ts>, with_line<Ts>}...};

constexpr auto number_types = table_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                       std::uint16_t, std::uint32_t, std::uint64_t, float, double, bool>;

/// Spreadsheets may end each row with the separators of empty columns.
std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && (blank(text.back()) || text.back() == ',' || text.back() == ';')) text.remove_suffix(1);
  return text;
}

}  // namespace

const number_type& number_type_named(const std::string& name) {
  for (const number_type& number : number_types) {
    if (number.type.name() == name) return number;
  }
  throw error("text, and raw files of unknown type, hold plain numbers such as int64 or float32, and not \"" + name +
              '"');
}

bool parse_line(const numbered_line& line, const number_type& number, std::byte* element) {
  std::string_view text = trimmed(line.text);
  if (text.empty()) return false;
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') text = text.substr(1, text.size() - 2);
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const std::errc problem = number.parse(text, element);
  if (problem == std::errc{}) return true;
  const char* const verdict =
      problem == std::errc::result_out_of_range ? "is out of range for" : "is not one number of type";
  throw file_error(std::string(line.file), {},
                   "line " + std::to_string(line.number) + ": \"" + escaped(line.text.substr(0, 60)) + "\" " + verdict +
                       ' ' + number.type.name());
}

}  // namespace detail

std::vector<std::string> number_type_names() {
  std::vector<std::string> names(detail::number_types.size());
  std::ranges::transform(detail::number_types, names.begin(), [](const auto& number) { return number.type.name(); });
  return names;
}

}  // namespace numastream
