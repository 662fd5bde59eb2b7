#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace numastream {
namespace detail {

struct error_log_access;

/// Where an error happened.
struct error_site {
  std::uint64_t stage = 0;  ///< With `block`, its place in encounter order.
  std::size_t block = 0;
  std::string_view element{};
  std::string_view file{};
  std::uint64_t line = 0;
};

}  // namespace detail

/// What `try_map` has dropped, by kind, in bounded memory. Any number of runs and threads may share one.
///
/// A kind is an exception type and a message. When a type has had over `most_kinds_per_type` messages, numbers in them
/// are masked, and if that is not enough, words are cut from their ends. Counts stay exact.
class error_log {
 public:
  static constexpr std::size_t most_kinds_per_type = 20;
  /// Messages and elements are cut to this many bytes.
  static constexpr std::size_t longest_text = 500;

  struct example {
    std::string message;
    std::string element;     ///< If it was a string, a line or a number.
    std::string file;        ///< If it was a `numbered_line`.
    std::uint64_t line = 0;  ///< The same.
  };

  struct kind {
    std::string type;     ///< Such as "std::invalid_argument".
    std::string message;  ///< What the messages share, with "#" for a masked number and "..." for cut words.
    std::uint64_t count = 0;
    std::vector<example> examples;  ///< The earliest, in encounter order.
  };

  error_log() : error_log(3) {}
  explicit error_log(std::size_t examples_per_kind);
  error_log(const error_log&) = delete;
  error_log& operator=(const error_log&) = delete;
  ~error_log();

  /// How many elements were dropped.
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] bool empty() const { return count() == 0; }
  /// In order of first occurrence.
  [[nodiscard]] std::vector<kind> kinds() const;

 private:
  friend struct detail::error_log_access;
  struct state;

  std::unique_ptr<state> state_;
};

/// The count, and each kind with its examples. Every line ends in a line feed, and control characters are escaped.
std::string to_string(const error_log& log);
std::ostream& operator<<(std::ostream& out, const error_log& log);

struct detail::error_log_access {
  /// The number of a stage that is about to run. Inner streams do not take a new one.
  static std::uint64_t stage_number(error_log& log, bool inner) noexcept;
  /// Records the exception being handled, or rethrows it if it is no fault of the element's.
  /// `thrown` is null if it is not a `std::exception`.
  static void record(error_log& log, const std::exception* thrown, const error_site& site);
};

}  // namespace numastream
