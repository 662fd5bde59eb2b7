#include "numastream/exec/policy.hpp"

#include <algorithm>
#include <array>

#include "numastream/error.hpp"

namespace numastream {
namespace {

using name_list = std::array<std::string_view, 3>;
constexpr name_list affinity_names{"none", "core", "node"};
constexpr name_list stealing_names{"nearest", "none", "any"};

template <class Policy>
Policy parse(std::string_view text, const name_list& names, std::string_view what) {
  const auto* const found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Policy>(found - names.begin());
  std::string message = "\"";
  message.append(text).append("\" is not ").append(what).append(": use ").append(names[0]).append(", ");
  throw error(message.append(names[1]).append(" or ").append(names[2]));
}

}  // namespace

std::string to_string(affinity policy) { return std::string(affinity_names.at(static_cast<std::size_t>(policy))); }
std::string to_string(stealing policy) { return std::string(stealing_names.at(static_cast<std::size_t>(policy))); }

affinity parse_affinity(std::string_view text) { return parse<affinity>(text, affinity_names, "an affinity"); }
stealing parse_stealing(std::string_view text) { return parse<stealing>(text, stealing_names, "a stealing mode"); }

}  // namespace numastream
