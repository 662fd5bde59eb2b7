// The twenty most frequent words of some texts. Words are separated by ASCII spaces and punctuation, and keep their
// case.
//
//   example_word_count FILE...    plain, .gz or .zst files, or - for standard input

#include <algorithm>
#include <cstdio>
#include <functional>
#include <numastream/numastream.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ns = numastream;

namespace {

/// Bytes past ASCII count as letters, which keeps UTF-8 words whole.
constexpr auto in_word = [](unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '\'' || c >= 0x80;
};

/// The words are views into the line, so no word is copied until it is first counted.
constexpr auto split_words = [](std::string_view line, auto& emit) {
  for (const char* start = line.begin(); (start = std::find_if(start, line.end(), in_word)) != line.end();) {
    const char* const end = std::find_if_not(start, line.end(), in_word);
    emit(std::string_view(start, end));
    start = end;
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: example_word_count FILE...");
  const auto counts = ns::lines(std::vector<std::string>(argv + 1, argv + argc))
                          .map_multi<std::string_view>(split_words)
                          .collect(ns::grouping_by(std::identity{}, ns::counting()));

  // The sort is stable, so words that are equally frequent come in the order in which they first appear.
  ns::from(counts)
      .sorted_by([](const auto& entry) { return entry.second; }, ns::descending)
      .limit(20)
      .map([](const auto& entry) { return std::to_string(entry.second) + " " + entry.first; })
      .write_lines("-");
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
