// A nightly job over a folder of plain and gzipped logs, with lines such as `2027-01-02T03:04:05,acme,1250`.
// It saves every customer's total in cents, prints the top 100, and lists bad rows on stderr. Ctrl-C stops it.
//
//   example_log_totals FOLDER TOTALS_FILE

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <numastream/numastream.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ns = numastream;

namespace {

struct sale {
  std::string_view customer;
  std::int64_t cents = 0;
};

sale parse(const ns::numbered_line& line) {
  const std::size_t first = line.text.find(',');
  const std::size_t second = line.text.find(',', first + 1);
  if (second == std::string_view::npos) throw std::invalid_argument("expected time,customer,cents");
  sale parsed{.customer = line.text.substr(first + 1, second - first - 1)};
  if (parsed.customer.empty()) throw std::invalid_argument("the customer is missing");
  const char* const end = line.text.data() + line.text.size();
  const auto [stop, failure] = std::from_chars(line.text.data() + second + 1, end, parsed.cents);
  if (failure != std::errc{} || stop != end) throw std::invalid_argument("the amount is not a whole number of cents");
  return parsed;
}

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_directory()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

int main(int argc, char** argv) {
  const ns::interrupt_guard interrupt;
  try {
    if (argc != 3) throw std::runtime_error("usage: example_log_totals FOLDER TOTALS_FILE");
    ns::error_log bad_rows;
    const auto totals = ns::numbered_lines(files_in(argv[1]))
                            .progress()
                            .stop_on(interrupt.token())
                            .filter([](const ns::numbered_line& line) { return !line.text.empty(); })
                            .try_map(parse, bad_rows)
                            .collect(ns::grouping_by(&sale::customer, ns::summing(&sale::cents)));
    if (!bad_rows.empty()) std::cerr << bad_rows;

    using total = std::pair<std::string, std::int64_t>;
    const auto as_line = [](const total& each) { return each.first + ',' + std::to_string(each.second); };
    ns::from(totals).stop_on(interrupt.token()).sorted_by(&total::first).map(as_line).write_lines(argv[2]);
    ns::from(totals).sorted_by(&total::second, ns::descending).limit(100).map(as_line).write_lines("-");
    return 0;
  } catch (const ns::cancelled&) {
    std::cerr << "stopped, and nothing was saved\n";
    return 128 + interrupt.signal();
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
