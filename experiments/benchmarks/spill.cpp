// Sorts files of eight times the memory budget, beside DuckDB under the same limit if `duckdb` is on the PATH.
// Each sort is a process of its own, whose peak memory is printed. The files go to TMPDIR, and need 8 GiB there.

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>
#include <map>
#include <numastream/numastream.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "contest.hpp"
#include "inputs.hpp"

namespace {

namespace ns = numastream;
using u64 = std::uint64_t;
using command = std::vector<std::string>;

constexpr std::size_t budget = std::size_t{128} << 20U;
constexpr std::size_t line_bytes = 64;

/// The command's peak resident memory in KiB, or 0 if it failed.
long peak_of(command words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) return 0;
  int status = -1;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  return status == 0 ? usage.ru_maxrss : 0;
}

std::string literal(const scratch_file& file) {
  std::string text = "'";
  for (const char letter : std::string(file.path)) text.append(letter == '\'' ? 2 : 1, letter);
  return text + "'";
}

command duckdb(const std::string& query) {
  const scratch_file folder("duckdb");
  return {"duckdb", "-c",
          "SET memory_limit = '" + std::to_string(budget) + " B'; SET temp_directory = " + literal(folder) +
              "; SET threads = " + std::to_string(ns::executor().workers()) + "; " + query};
}

std::string line_of(u64 i) {
  std::string line = std::to_string(mix(i)) + ' ' + std::to_string(mix(~i)) + ' ';
  line.resize(line_bytes - 1, '.');
  return line;
}

/// Depends on the lines and on their order.
u64 fingerprint_of(const scratch_file& file) {
  const auto of_line = [](const auto& each) { return mix(each.first ^ each.second); };
  return ns::lines(file.path).map(std::hash<std::string_view>()).enumerate().map(of_line).reduce(u64{0}, std::plus());
}

void sort_file(std::string_view kind, const char* in, const char* out) {
  const ns::executor exec({.memory = budget});
  if (kind == "numbers") {
    ns::from(ns::stored<u64>::open(in)).on(exec).sorted().write_stored(out);
  } else {
    ns::lines(in).on(exec).sorted().write_lines(out);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 5 && argv[1] == std::string_view("sort")) {
    sort_file(argv[2], argv[3], argv[4]);
    return 0;
  }
  const scratch_file numbers("in.nsc");
  const scratch_file parquet("in.parquet");
  const scratch_file lines("in.txt");
  const scratch_file our_numbers("out.nsc");
  const scratch_file our_lines("out.txt");
  const scratch_file their_numbers("duckdb.parquet");
  const scratch_file their_lines("duckdb.txt");

  const auto all_numbers = [] { return ns::range(0U, 8 * budget / sizeof(u64)).map([](u64 i) { return mix(i); }); };
  all_numbers().write_lines(lines.path);
  all_numbers().write_stored(numbers.path);
  const std::string as_parquet = " (FORMAT parquet, COMPRESSION uncompressed)";
  const std::string as_lines = " (FORMAT csv, HEADER false)";
  const bool has_duckdb =
      peak_of(duckdb("COPY (FROM read_csv(" + literal(lines) + ", header = false, columns = " + "{x: 'UBIGINT'})) TO " +
                     literal(parquet) + as_parquet)) != 0;
  ns::range(0U, 8 * budget / line_bytes).map(line_of).write_lines(lines.path);

  contest entrants;
  std::map<std::string, long> peaks;
  const auto enter = [&](const std::string& name, const command& words) {
    const auto job = [&peaks, name, words] {
      const long peak = peak_of(words);
      peaks[name] = std::max(peaks[name], peak);
      return peak != 0;
    };
    entrants.enter(name, job, true);
  };
  enter("numbers", {"/proc/self/exe", "sort", "numbers", numbers.path, our_numbers.path});
  enter("lines", {"/proc/self/exe", "sort", "lines", lines.path, our_lines.path});
  if (has_duckdb) {
    enter("numbers/duckdb", duckdb("COPY (FROM read_parquet(" + literal(parquet) + ") ORDER BY x) TO " +
                                   literal(their_numbers) + as_parquet));
    enter("lines/duckdb",
          duckdb("COPY (FROM read_csv(" + literal(lines) + ", header = false, auto_detect = false, " +
                 "buffer_size = 2097152, columns = {x: 'VARCHAR'}) ORDER BY x) TO " + literal(their_lines) + as_lines));
    entrants.compare("numbers", "numbers/duckdb");
    entrants.compare("lines", "lines/duckdb");
  } else {
    std::puts("skipped: duckdb is not on the PATH, or failed");
  }
  const int status = entrants.run(argc, argv);
  for (const auto& [name, peak] : peaks) {
    std::printf("%s peaked at %ld MiB, %.2f times the budget\n", name.c_str(), peak / 1024,
                static_cast<double>(peak) * 1024 / budget);
  }
  // Whatever was sorted must agree with the other entrant's result.
  bool agree = true;
  if (peaks.contains("lines") && peaks.contains("lines/duckdb")) {
    agree = fingerprint_of(our_lines) == fingerprint_of(their_lines);
  }
  if (peaks.contains("numbers") && peaks.contains("numbers/duckdb")) {
    ns::from(ns::stored<u64>::open(our_numbers.path)).write_lines(our_lines.path);
    peak_of(duckdb("COPY (FROM read_parquet(" + literal(their_numbers) + ")) TO " + literal(their_lines) + as_lines));
    agree = agree && fingerprint_of(our_lines) == fingerprint_of(their_lines);
  }
  if (!agree) std::puts("the results differ");
  return agree ? status : 1;
}
