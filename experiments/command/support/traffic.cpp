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

std::string unknown_remark(const traffic& reads) {
  return reads.unknown_bytes() > 0 ? " (" + reads.unknown_share_text() + " unknown)" : "";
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

std::optional<double> traffic::unknown_share() const {
  const std::uint64_t all = known_bytes() + unknown_bytes();
  if (all == 0) return std::nullopt;
  return static_cast<double>(unknown_bytes()) / static_cast<double>(all);
}

std::string traffic::unknown_share_text() const {
  if (unknown_bytes() > 0 && unknown_share() < 0.001) return "under 0.1%";
  if (known_bytes() > 0 && unknown_share() > 0.999) return "over 99.9%";
  return format_share(unknown_share());
}

std::string traffic::local_share_text() const {
  return known_bytes() == 0 && unknown_bytes() > 0 ? "unknown" : format_share(local_share()) + unknown_remark(*this);
}

std::string traffic::summary() const { return format_share(local_share()) + " local" + unknown_remark(*this); }

}  // namespace numastream::command
