#include "numastream/detail/files/record_description.hpp"

#include <set>
#include <vector>

namespace numastream::detail {
namespace {

struct split_description {
  explicit split_description(std::string_view text) {
    for (std::size_t colon = 0; (colon = text.find(": ")) != std::string_view::npos; text.remove_prefix(colon + 2)) {
      const std::size_t start = text.find_last_of("{ ", colon) + 1;
      types += text.substr(0, start);
      names.push_back(text.substr(start, colon - start));
    }
    types += text;
  }

  std::string types;
  std::vector<std::string_view> names;
};

}  // namespace

bool same_record(std::string_view held, std::string_view wanted) {
  if (held.empty() || wanted.empty()) return true;
  const split_description in_file(held);
  const split_description in_program(wanted);
  if (in_file.types != in_program.types) return false;
  if (in_file.names.size() != in_program.names.size()) return true;
  // A name that has left one place and turned up in another was moved, and not changed.
  std::set<std::string_view> gone;
  for (std::size_t i = 0; i < in_file.names.size(); ++i) {
    if (in_file.names[i] != in_program.names[i]) gone.insert(in_file.names[i]);
  }
  for (std::size_t i = 0; i < in_file.names.size(); ++i) {
    if (in_file.names[i] != in_program.names[i] && gone.contains(in_program.names[i])) return false;
  }
  return true;
}

}  // namespace numastream::detail
