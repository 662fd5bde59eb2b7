#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "command/support/statistics.hpp"

namespace numastream::command {

/// Stands in a table where there is no value.
inline constexpr const char* no_value = "-";

/// Reads "1000" or "2^26". Throws `error` unless that is a whole number from `least` to `most`.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

/// Writes large powers of two as `parse_count` reads them.
std::string format_count(std::uint64_t count);
std::string format_digits(double value);  ///< Three significant digits, and never an exponent.
std::string format_seconds(double seconds);
std::string format_interval(const estimate& seconds);
std::string format_bytes(double bytes);
std::string format_share(std::optional<double> share);
std::string plural(std::size_t count, std::string_view noun);

/// The words, quoted so that a shell would read them back.
std::string shell_words(const std::vector<std::string>& words);
/// Control characters become spaces, so that another program's text cannot steer the terminal.
std::string one_line(std::string_view text);
std::string escape_html(std::string_view text);
/// One line of CSV. A field that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& fields);

}  // namespace numastream::command
