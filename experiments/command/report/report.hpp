#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "command/report/charts.hpp"

namespace numastream::command {

struct table {
  std::vector<std::string> headers;
  std::vector<std::vector<std::string>> rows;
  std::size_t text_columns = 1;  ///< The columns after these hold numbers, and are aligned to the right.

  [[nodiscard]] std::string to_text() const;
};

struct section {
  std::string title;
  std::string caption;
  std::vector<figure> figures = {};
  table details = {};
  bool on_terminal = false;  ///< Its table is printed as well.
};

/// What a subcommand found, for people to read. Every string in it is plain text.
struct report {
  std::string title;
  std::string finding;
  std::vector<std::string> commands = {};  ///< Lines for the reader's shell.
  std::vector<std::string> notes = {};
  std::vector<section> sections = {};

  [[nodiscard]] std::string to_text() const;
  /// One page that needs nothing else.
  [[nodiscard]] std::string to_html() const;
};

}  // namespace numastream::command
