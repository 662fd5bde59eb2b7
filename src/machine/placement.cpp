#include "numastream/placement.hpp"

#include <charconv>

#include "numastream/error.hpp"

namespace numastream {

std::string to_string(placement where) {
  if (where == placement::striped) return "striped";
  if (where == placement::partitioned) return "partitioned";
  if (where == placement::interleaved) return "interleaved";
  if (where == placement::caller) return "caller";
  if (where == placement::inherited) return "inherited";
  return "on_node(" + std::to_string(where.node()) + ")";
}

placement placement::parse(std::string_view text) {
  int id = 0;
  if (const std::size_t bracket = text.find('('); bracket != std::string_view::npos) {
    std::from_chars(text.data() + bracket + 1, text.data() + text.size(), id);
  }
  for (const placement candidate : {striped, partitioned, interleaved, caller, inherited, on_node(id)}) {
    if (id >= 0 && text == to_string(candidate)) return candidate;
  }
  throw error("\"" + std::string(text) +
              "\" is not a placement: use striped, partitioned, interleaved, caller, inherited or on_node(ID)");
}

}  // namespace numastream
