// Files: scans, packed columns and text, each beside what a program would do without numastream.
// The inputs are written to TMPDIR, and need 1.5 GiB there.

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numastream/numastream.hpp>
#include <string>
#include <vector>

#include "contest.hpp"
#include "inputs.hpp"

namespace {

namespace ns = numastream;
using column = ns::stored<std::uint64_t>;

auto random_values(std::uint64_t count) {
  return ns::range(0U, count).map([](std::uint64_t i) { return mix(i); });
}

/// The limit for any reader that copies: the workers do nothing but call pread.
std::int64_t bare_pread(const std::string& path, std::size_t size) {
  constexpr std::size_t chunk = 256 << 10;
  const int descriptor = open(path.c_str(), O_RDONLY);
  const auto read_chunk = [&](std::size_t i) {
    alignas(4096) static thread_local std::array<char, chunk> buffer;
    return pread(descriptor, buffer.data(), chunk, static_cast<off_t>(i * chunk));
  };
  const std::int64_t bytes = ns::range(0U, size / chunk).map(read_chunk).sum();
  close(descriptor);
  return bytes;
}

void enter_scans(contest& entrants, const std::string& path) {
  constexpr std::size_t count = std::size_t{1} << 27;
  const auto summable = [] { return random_values(count).map([](std::uint64_t x) { return x >> 27U; }); };
  summable().write_stored(path);
  const std::uint64_t total = summable().sum();
  const auto load_then_sum = [&path] {
    std::vector<std::uint64_t> values(count);
    std::ifstream(path, std::ios::binary).seekg(64).read(reinterpret_cast<char*>(values.data()), count * 8);
    return ns::from(values).sum();
  };
  entrants.enter("scan/stored", [&path] { return ns::from(column::open(path)).sum(); }, total);
  entrants.enter("scan/unverified", [&path] { return ns::from(column::open(path, {.verify = false})).sum(); }, total);
  entrants.enter("scan/vector", load_then_sum, total);
  entrants.enter("scan/pread", [&path] { return bare_pread(path, count * 8); }, count * 8);
  entrants.compare("scan/stored", "scan/vector");
  entrants.compare("scan/stored", "scan/pread");
}

/// A sum over 2^26 values of 16-bit range.
template <class T>
void enter_column(contest& entrants, const std::string& name) {
  const auto narrow = [](std::uint64_t x) { return static_cast<T>(1'000'000 + (x & 0xffff)); };
  static const ns::placed_array<T> plain = random_values(1 << 26).map(narrow).to_array();
  const scratch_file file(name);
  ns::from(plain).write_stored(file.path, {.compress = true});
  static const auto loaded = ns::stored<T>::open(file.path).load();
  const auto sum_plain = [] { return ns::from(plain).sum(); };
  const auto sum_loaded = [] { return ns::from(loaded).sum(); };
  entrants.enter("column/" + name + "/plain", sum_plain, sum_plain());
  entrants.enter("column/" + name + "/loaded", sum_loaded, sum_plain());
  entrants.compare("column/" + name + "/loaded", "column/" + name + "/plain");
}

void enter_text(contest& entrants, const std::string& path) {
  constexpr std::size_t count = 20'000'000;
  random_values(count).map([](std::uint64_t x) { return x >> x % 48; }).write_lines(path);
  const auto count_with_getline = [&path] {
    std::ifstream in(path);
    std::size_t lines = 0;
    for (std::string line; std::getline(in, line);) ++lines;
    return lines;
  };
  entrants.enter("text/lines", [&path] { return ns::lines(path).count(); }, count);
  entrants.enter("text/numbered_lines", [&path] { return ns::numbered_lines(path).count(); }, count);
  entrants.enter("text/getline", count_with_getline, count);
  entrants.compare("text/lines", "text/getline");
}

/// Prints a packed column's size, and returns it as a share of what gzip's default level makes of the same bytes.
template <class Next>
double share_of_gzip(const char* name, Next next) {
  std::vector<decltype(next(0))> values(1 << 19);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = next(mix(i));
  const scratch_file file(name);
  ns::from(values).write_stored(file.path, {.compress = true});
  const auto size = static_cast<double>(std::filesystem::file_size(file.path));

  const std::size_t plain_size = values.size() * sizeof(values[0]);
  uLongf gzip_size = compressBound(plain_size);
  std::vector<Bytef> deflated(gzip_size);
  compress(deflated.data(), &gzip_size, reinterpret_cast<const Bytef*>(values.data()), plain_size);
  const double share = size / static_cast<double>(gzip_size);
  std::printf("%-16s %6.2f bits a value, %.2f of gzip\n", name, size * 8 / static_cast<double>(values.size()), share);
  return share;
}

void print_packed_sizes() {
  using word = std::uint64_t;
  const auto exponential = [](word x, double mean) {
    return static_cast<word>(-mean * std::log(static_cast<double>((x >> 11) + 1) * 0x1p-53));
  };
  word total = 0;
  word milliseconds = 1'700'000'000'000;
  word nanoseconds = milliseconds * 1'000'000;
  word cents = 100'000;
  const std::array shares{
      share_of_gzip("running_counter", [&](word x) { return total += x % 10; }),
      share_of_gzip("small_counts", [&](word x) { return exponential(x, 20); }),
      share_of_gzip("timestamps_ms", [&](word x) { return milliseconds += exponential(x, 250); }),
      share_of_gzip("timestamps_ns", [&](word x) { return nanoseconds += exponential(x, 1e6); }),
      share_of_gzip("random_prices", [&](word x) { return static_cast<double>(x % 100'000) / 100; }),
      share_of_gzip("drifting_prices", [&](word x) { return static_cast<double>(cents += x % 21 - 10) / 100; }),
      share_of_gzip("sparse", [&](word x) { return x % 100 == 0 ? x >> 48 : 0; }),
  };
  double product = 1;
  for (const double share : shares) product *= share;
  std::printf("geometric mean: %.2f of gzip\n", std::pow(product, 1.0 / shares.size()));
}

}  // namespace

int main(int argc, char** argv) {
  print_packed_sizes();
  const scratch_file numbers("scan.nsc");
  const scratch_file text("text.txt");
  contest entrants;
  enter_scans(entrants, numbers.path);
  enter_column<std::uint64_t>(entrants, "uint64");
  enter_column<std::int64_t>(entrants, "int64");
  enter_text(entrants, text.path);
  return entrants.run(argc, argv);
}
