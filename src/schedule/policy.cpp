#include "numastream/policy.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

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

std::size_t memory_size::parse(std::string_view text) {
  double amount = 0;
  const char* const start = text.data();
  const char* const end = start + text.size();
  const auto [rest, failure] = std::from_chars(start, end, amount, std::chars_format::fixed);
  std::string unit(rest + (rest != end && *rest == ' ' ? 1 : 0), end);
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (const std::size_t power = std::string_view("KMGT").find(unit[0]); power != std::string_view::npos) {
    amount = std::ldexp(amount, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.substr(1) == "IB" ? 2 : 1);
  }
  if (failure == std::errc{} && (unit.empty() || unit == "B") && amount >= 0x1p16 && amount <= 0x1p62) {
    return static_cast<std::size_t>(amount);
  }
  throw error("\"" + std::string(text) + "\" is not a memory budget: use a size from 64K, such as 128M or 1.5G");
}

std::string to_string(affinity policy) { return std::string(affinity_names.at(static_cast<std::size_t>(policy))); }
std::string to_string(stealing policy) { return std::string(stealing_names.at(static_cast<std::size_t>(policy))); }

affinity parse_affinity(std::string_view text) { return parse<affinity>(text, affinity_names, "an affinity"); }
stealing parse_stealing(std::string_view text) { return parse<stealing>(text, stealing_names, "a stealing mode"); }

}  // namespace numastream
