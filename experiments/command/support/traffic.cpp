#include "command/support/traffic.hpp"

#include "command/support/text.hpp"

namespace numastream::command {
namespace {

template <class Key>
std::uint64_t total_of(const std::map<Key, std::uint64_t>& counts) {
  std::uint64_t total = 0;
  for (const auto& [key, count] : counts) total += count;
  return total;
}

}  // namespace

traffic& traffic::operator+=(const traffic& other) {
  for (const auto& [nodes, count] : other.bytes) bytes[nodes] += count;
  for (const auto& [reason, count] : other.unknown) unknown[reason] += count;
  return *this;
}

std::uint64_t traffic::local_bytes() const {
  std::uint64_t total = 0;
  for (const auto& [nodes, count] : bytes) total += nodes.first == nodes.second ? count : 0;
  return total;
}

std::uint64_t traffic::known_bytes() const { return total_of(bytes); }
std::uint64_t traffic::unknown_bytes() const { return total_of(unknown); }

std::optional<double> traffic::local_share() const {
  if (known_bytes() == 0) return std::nullopt;
  return static_cast<double>(local_bytes()) / static_cast<double>(known_bytes());
}

std::string traffic::local_share_text() const {
  return known_bytes() == 0 && unknown_bytes() > 0 ? "unknown" : format_share(local_share());
}

}  // namespace numastream::command
