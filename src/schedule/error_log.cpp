#include "numastream/error_log.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <new>
#include <ostream>
#include <tuple>
#include <typeindex>

#include "base/escaped.hpp"
#include "numastream/error.hpp"

namespace numastream {
namespace {

/// The stage, the block, and the order of arrival, which within a block is encounter order.
using place = std::tuple<std::uint64_t, std::size_t, std::uint64_t>;

// How much of a message tells its kind: all, all but its numbers, or so many words of that. Each level only joins
// kinds of the one above, so the level that a log ends on does not depend on the order in which errors arrived.
constexpr std::size_t verbatim = 33;
constexpr std::size_t all_words = 32;

std::string pattern_of(std::string_view message, std::size_t level) {
  if (level == verbatim) return std::string(message);
  if (level == 0) return "...";
  std::string pattern;
  std::size_t words = 0;
  for (const char letter : message) {
    if (letter == ' ' && ++words == level && level != all_words) return pattern + " ...";
    const bool digit = letter >= '0' && letter <= '9';
    if (!digit || !pattern.ends_with('#')) pattern += digit ? '#' : letter;
  }
  return pattern;
}

/// Never cuts a UTF-8 character in two.
std::string_view shortened(std::string_view text) {
  std::size_t size = error_log::longest_text;
  if (text.size() <= size) return text;
  while (size + 3 > error_log::longest_text && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80U) --size;
  return text.substr(0, size);
}

std::string name_of(std::type_index type) {
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                         std::free);
  return name ? name.get() : type.name();
}

struct tally {
  std::uint64_t count = 0;
  std::map<place, error_log::example> earliest;  // Never empty.

  void keep_only(std::size_t examples) {
    while (earliest.size() > examples) earliest.erase(std::prev(earliest.end()));
  }
};

/// The errors of one exception type.
struct family {
  std::size_t level = verbatim;
  std::map<std::string, tally> by_pattern;

  void coarsen(std::size_t examples) {
    --level;
    std::map<std::string, tally> joined;
    for (auto& [pattern, part] : by_pattern) {
      tally& whole = joined[pattern_of(part.earliest.begin()->second.message, level)];
      whole.count += part.count;
      whole.earliest.merge(part.earliest);
      whole.keep_only(examples);
    }
    by_pattern = std::move(joined);
  }
};

}  // namespace

struct error_log::state {
  std::size_t examples_per_kind = 0;
  std::atomic<std::uint64_t> stages{0};
  std::atomic<std::uint64_t> count{0};
  std::mutex mutex;
  std::map<std::type_index, family> families;
};

error_log::error_log(std::size_t examples_per_kind) : state_(std::make_unique<state>()) {
  if (examples_per_kind == 0) throw error("an error_log keeps at least 1 example of each kind, not 0");
  state_->examples_per_kind = examples_per_kind;
}

error_log::~error_log() = default;

std::uint64_t error_log::count() const { return state_->count; }

std::vector<error_log::kind> error_log::kinds() const {
  std::map<place, kind> ordered;
  const std::scoped_lock lock(state_->mutex);
  for (const auto& [type, errors] : state_->families) {
    for (const auto& [pattern, found] : errors.by_pattern) {
      kind& listed = ordered[found.earliest.begin()->first];
      listed = {.type = name_of(type), .message = pattern, .count = found.count, .examples = {}};
      for (const auto& [where, each] : found.earliest) listed.examples.push_back(each);
    }
  }
  std::vector<kind> all;
  all.reserve(ordered.size());
  for (auto& [where, listed] : ordered) all.push_back(std::move(listed));
  return all;
}

std::uint64_t detail::error_log_access::stage_number(error_log& log, bool inner) noexcept {
  return inner ? log.state_->stages.load() : ++log.state_->stages;
}

void detail::error_log_access::record(error_log& log, const std::exception* thrown, const error_site& site) {
  // What has no exception_ptr is not C++'s, such as the unwinding of a cancelled thread.
  if (dynamic_cast<const std::bad_alloc*>(thrown) != nullptr || dynamic_cast<const cancelled*>(thrown) != nullptr ||
      !std::current_exception()) {
    throw;
  }
  const std::string_view message = shortened(thrown != nullptr ? thrown->what() : "");
  error_log::state& shared = *log.state_;
  const std::scoped_lock lock(shared.mutex);
  family& errors = shared.families[*abi::__cxa_current_exception_type()];
  const place where{site.stage, site.block, shared.count};
  const auto example = [&] {
    return error_log::example{.message = std::string(message),
                              .element = std::string(shortened(site.element)),
                              .file = std::string(site.file),
                              .line = site.line};
  };
  std::string pattern = pattern_of(message, errors.level);
  if (const auto known = errors.by_pattern.find(pattern); known == errors.by_pattern.end()) {
    errors.by_pattern.emplace(std::move(pattern), tally{.count = 1, .earliest = {{where, example()}}});
  } else {
    tally& found = known->second;
    if (found.earliest.size() < shared.examples_per_kind || where < found.earliest.rbegin()->first) {
      found.earliest.emplace(where, example());
      found.keep_only(shared.examples_per_kind);
    }
    ++found.count;
  }
  ++shared.count;
  while (errors.by_pattern.size() > error_log::most_kinds_per_type) errors.coarsen(shared.examples_per_kind);
}

std::string to_string(const error_log& log) {
  std::uint64_t count = 0;
  std::string text;
  for (const error_log::kind& kind : log.kinds()) {
    count += kind.count;
    text += "  " + std::to_string(kind.count) + " x " + kind.type;
    text += (kind.message.empty() ? "" : ": " + detail::escaped(kind.message)) + '\n';
    for (const error_log::example& each : kind.examples) {
      std::string parts;
      if (each.line != 0) parts += ": " + each.file + ':' + std::to_string(each.line);
      if (each.message != kind.message && !each.message.empty()) parts += ": " + each.message;
      if (!each.element.empty()) parts += ": \"" + each.element + '"';
      if (!parts.empty()) text += "    " + detail::escaped(parts.substr(2)) + '\n';
    }
  }
  return std::to_string(count) + (count == 1 ? " error\n" : " errors\n") + text;
}

std::ostream& operator<<(std::ostream& out, const error_log& log) { return out << to_string(log); }

}  // namespace numastream
