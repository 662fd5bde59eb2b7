// File sources under the stages and collectors that keep elements, or that run a source in their own way.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "files/files.hpp"

namespace {

using ns::detail::self_contained;

struct row {
  std::string_view name;
  int cents;
};

constexpr auto parse = [](std::string_view line) {
  return row{line.substr(0, line.find(';')), std::stoi(std::string(line.substr(line.find(';') + 1)))};
};

static_assert(!self_contained<row> && !self_contained<ns::numbered_line> && self_contained<ns::kept_line>);

/// The same lines as a plain file, which is split, and as a compressed one, whose end is found by reading.
class file_pipelines : public with_files, public testing::WithParamInterface<const char*> {
 protected:
  file_pipelines() {
    // Many buffers' worth, so that a view that was kept would be overwritten.
    for (int i = 0; i < 100'000; ++i)
      lines.push_back("name " + std::to_string(i * 7919 % 1000) + ";" + std::to_string(i));
    save_lines(lines, file);
  }

  strings lines;
  std::string file = path(GetParam());
};

INSTANTIATE_TEST_SUITE_P(text, file_pipelines, testing::Values("plain.txt", "packed.zst"),
                         [](const auto& each) { return std::string(each.param).substr(0, 5); });

TEST_P(file_pipelines, what_is_kept_owns_its_text) {
  const std::optional<std::string> first = ns::lines(file).skip(70'000).find_first();
  EXPECT_EQ(first, lines[70'000]);

  const strings in_order = ns::lines(file).sorted().to_vector();
  EXPECT_TRUE(std::ranges::is_sorted(in_order) &&
              std::set(in_order.begin(), in_order.end()) == std::set(lines.begin(), lines.end()));

  const strings names = ns::lines(file).map(parse).map(&row::name).distinct().to_vector();
  ASSERT_EQ(names.size(), 1000U);
  EXPECT_EQ(names[1], "name 919");

  const auto totals = ns::lines(file).map(parse).collect(ns::grouping_by(&row::name, ns::summing(&row::cents)));
  EXPECT_EQ(totals.size(), 1000U);
  EXPECT_EQ(totals.at("name 0"), 1000 * 4950);
}

TEST_P(file_pipelines, numbered_lines_are_kept_as_kept_lines) {
  const auto is_late = [](const ns::numbered_line& line) { return line.number > 99'990; };
  const std::optional<ns::kept_line> found = ns::numbered_lines(file).filter(is_late).skip(1).find_first();
  EXPECT_TRUE(found == ns::kept_line(lines[99'991], file, 99'992));

  const std::vector<ns::kept_line> last = ns::numbered_lines(file).reversed().limit(1).to_vector();
  EXPECT_TRUE(last.at(0) == ns::kept_line(lines.back(), file, 100'000));
}

TEST_P(file_pipelines, a_skipped_header_stays_out_of_a_set) {
  save_lines({"h", "a", "b"}, file);
  EXPECT_EQ(ns::lines(file).skip(1).collect(ns::to<std::set>()), (std::set<std::string>{"a", "b"}));
}

TEST_P(file_pipelines, the_end_of_a_file_does_not_end_the_stream_around_it) {
  strings twice = lines;
  twice.insert(twice.end(), lines.begin(), lines.end());
  EXPECT_TRUE(ns::concat(ns::lines(file), ns::lines(file)).to_vector() == twice);
  const strings paths{file, save("empty", ""), file};
  EXPECT_TRUE(ns::from(paths).flat_map([](const std::string& each) { return ns::lines(each); }).to_vector() == twice);
}

TEST_P(file_pipelines, a_sum_has_the_same_bits_on_any_number_of_workers) {
  const auto inverse = [](std::string_view line) { return 1.0 / (parse(line).cents + 1); };
  const auto add = [](double a, double b) { return a + b; };
  EXPECT_EQ(std::bit_cast<std::uint64_t>(ns::lines(file).map(inverse).reduce(0.0, add)),
            std::bit_cast<std::uint64_t>(ns::lines(file).sequential().map(inverse).reduce(0.0, add)));
}

using record_pipelines = with_files;

TEST_F(record_pipelines, a_view_into_a_record_is_kept_as_a_string) {
  using code = std::array<char, 8>;
  const auto code_of = [](int i) { return code{'c', static_cast<char>('a' + i / 10'000)}; };
  ns::range(0, 200'000).map(code_of).write_stored(path("codes"));
  const auto text_of = [](const code& each) { return std::string_view(each.data()); };
  const strings codes = ns::from(ns::stored<code>::open(path("codes"))).map(text_of).distinct().limit(3).to_vector();
  EXPECT_EQ(codes, (strings{"ca", "cb", "cc"}));
}

TEST_F(record_pipelines, a_stored_collection_is_indexed) {
  const numbers values = random_numbers(100'000, 0xffff);
  store(values, path("column"), {.compress = true});
  const auto column = ns::stored<std::uint64_t>::open(path("column"));
  EXPECT_EQ(ns::from(column).reversed().skip(10).step_by(40'000).to_vector(),
            (numbers{values[99'989], values[59'989], values[19'989]}));
  const auto agree = [](const auto& pair) { return pair.first == pair.second; };
  EXPECT_TRUE(ns::zip(ns::from(column), ns::from(values)).all_match(agree));
  EXPECT_EQ(ns::concat(ns::from(column), ns::from(column)).sum(), 2 * sum_of(column));
}

TEST_F(record_pipelines, a_limit_ends_the_run_while_the_pipe_stays_open) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  const int writer = open(path("pipe").c_str(), O_RDWR);
  ASSERT_EQ(write(writer, "a\nb\nc\n", 6), 6);
  const auto is_late = [](std::string_view line) { return line > "a"; };
  EXPECT_EQ(ns::lines(path("pipe")).grain(1000).filter(is_late).limit(2).to_vector(), (strings{"b", "c"}));
  close(writer);
}

}  // namespace
