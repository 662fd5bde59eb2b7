#include <hwy/targets.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "files/files.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"
#include "support/sanitizers.hpp"

namespace {

using namespace std::literals;

class text_files : public with_files {
 protected:
  /// The lines of `text`, after checking that numbered_lines, which reads in another way, agrees.
  strings split(std::string_view text, std::size_t grain = 0) {
    const strings lines = lines_of({save("text", text)}, grain);
    const auto numbered = ns::numbered_lines(path("text")).grain(grain == 0 ? 1000 : grain).to_vector();
    EXPECT_EQ(numbered.size(), lines.size());
    for (std::size_t i = 0; i < std::min(lines.size(), numbered.size()); ++i) {
      EXPECT_TRUE(numbered[i] == ns::kept_line(lines[i], path("text"), i + 1)) << "line " << i + 1;
    }
    return lines;
  }
};

strings split_plainly(std::string_view text) {
  strings lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

strings counted(std::size_t first, std::size_t count) {
  strings lines;
  for (std::size_t i = first; i < first + count; ++i) lines.push_back("line " + std::to_string(i));
  return lines;
}

TEST_F(text_files, what_ends_a_line) {
  EXPECT_EQ(split(""), strings{});
  EXPECT_EQ(split("\n"), strings{""});
  EXPECT_EQ(split("a\nb"), (strings{"a", "b"}));
  EXPECT_EQ(split("a\r\nb\rc\n\rd\r\r\n"), (strings{"a", "b", "c", "", "d", ""}));
  EXPECT_EQ(split("\0\xff \t\x1a\n"sv), strings{"\0\xff \t\x1a"s});
}

TEST_F(text_files, byte_order_marks) {
  const std::string mark = "\xef\xbb\xbf";
  EXPECT_EQ(split(mark), strings{});
  EXPECT_EQ(split(mark + "\n", 1), strings{""});
  EXPECT_EQ(split(mark + "a\n" + mark + "b", 1), (strings{"a", mark + "b"}));
  EXPECT_FAILURE(count_lines_of(save("le", "\xff\xfeh\0\n\0"sv)), path("le"), "UTF-16");
  EXPECT_FAILURE(count_lines_of(save("be", "\xfe\xff\0h\0\n"sv)), path("be"), "UTF-16");
  save_lines({"\xff\xfeh"}, path("le.gz"));
  EXPECT_FAILURE(count_lines_of(path("le.gz")), "UTF-16");
}

TEST_F(text_files, archives_that_cannot_be_read_are_named) {
  for (const char* start : {"BZh11AY&SY", "BZh91AY&SY"}) EXPECT_FAILURE(count_lines_of(save("a", start)), "bzip2");
  EXPECT_FAILURE(count_lines_of(save("a", "PK\3\4...")), "zip");
  EXPECT_EQ(split("BZh9"), strings{"BZh9"});
}

TEST_F(text_files, any_mix_of_terminators_at_any_grain_on_every_instruction_set) {
  std::mt19937 random(1);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int round = 0; round < 100; ++round) {
      std::string text(random() % (round % 10 == 0 ? 20'000 : 300), 'x');
      const unsigned rarity = 2 + random() % 40;
      for (char& c : text) c = random() % rarity > 1 ? 'x' : random() % (1 + round % 3) == 0 ? '\n' : '\r';
      ASSERT_EQ(split(text, round % 4 == 0 ? 0 : 1 + random() % 200), split_plainly(text)) << round;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_F(text_files, crlf_across_a_block_boundary_at_every_offset) {
  std::string text;
  for (int i = 0; i < 50'000; ++i) text += "abcde\r\n";
  for (std::size_t shift = 0; shift < 7; ++shift) {
    const std::string shifted = std::string(shift, 'x') + text;
    EXPECT_TRUE(split(shifted) == split_plainly(shifted));
    EXPECT_TRUE(split(shifted, 1 << 20) == split_plainly(shifted));
  }
}

TEST_F(text_files, lines_that_start_on_block_boundaries) {
  std::string text;
  for (int i = 0; i < 8192; ++i) text += std::string(1023, 'x') + '\n';
  EXPECT_TRUE(split(text) == strings(8192, std::string(1023, 'x')));
}

TEST_F(text_files, lines_much_longer_than_a_block_arrive_whole) {
  const std::string huge(5'000'000, 'x');
  EXPECT_TRUE(split("a\n" + huge + "\r\nb\n" + huge) == (strings{"a", huge, "b", huge}));
}

TEST_F(text_files, a_line_may_have_256_mib_and_no_more) {
  if (support::sanitized) GTEST_SKIP() << "too slow";
  constexpr std::size_t limit = std::size_t{256} << 20;
  std::filesystem::resize_file(save("zeros", "ab\n"), 3 + limit);
  EXPECT_EQ(count_lines_of(path("zeros")), 2U);
  std::filesystem::resize_file(path("zeros"), 3 + limit + 1);
  EXPECT_FAILURE(count_lines_of(path("zeros")), "byte 3:", "256 MiB");
  EXPECT_FAILURE(count_lines_of("/dev/zero"), "byte 0:", "256 MiB");
}

TEST_F(text_files, several_files_of_any_kind_come_in_order) {
  strings paths;
  for (const char* name : {"a.gz", "b.txt", "c.zst", "d.gz"}) {
    save_lines(counted(paths.size() * 40'000, 40'000), path(name));
    paths.push_back(path(name));
  }
  save_lines({}, path("empty.gz"));
  paths.insert(paths.begin() + 1, {save("empty", ""), path("empty.gz")});
  EXPECT_TRUE(lines_of(paths) == counted(0, 160'000));
  const auto numbered = ns::numbered_lines(paths).to_vector();
  ASSERT_EQ(numbered.size(), 160'000U);
  EXPECT_TRUE(numbered[119'999] == ns::kept_line("line 119999", path("c.zst"), 40'000));
  ns::lines(paths).write_lines(path("all"));
  EXPECT_TRUE(lines_of({path("all"), "/dev/null"}) == counted(0, 160'000));
  EXPECT_EQ(lines_of({save("x", "1"),
                      save("y",
                           "\xef\xbb\xbf"
                           "2\r"),
                      save("z", "\n3")}),
            (strings{"1", "2", "", "3"}));
  EXPECT_EQ(lines_of({}), strings{});
}

TEST_F(text_files, every_member_or_frame_is_read_and_damage_is_an_error) {
  for (const std::string ending : {".gz", ".zst"}) {
    save_lines({"one", "two"}, path("part" + ending));
    const std::string part = contents(path("part" + ending));
    EXPECT_EQ(lines_of({save("no ending", part + part)}), (strings{"one", "two", "one", "two"}));
    for (std::size_t size = 0; size < 2 * part.size(); ++size) {
      if (size == part.size()) continue;
      EXPECT_FAILURE(count_lines_of(save("cut" + ending, (part + part).substr(0, size))), "cut" + ending, "truncated");
    }
    std::string flipped = part;
    flipped[flipped.find("two") == std::string::npos ? 12 : flipped.find("two")] ^= 1;
    EXPECT_FAILURE(count_lines_of(save("flipped", flipped)), "flipped: byte ");
    EXPECT_FAILURE(count_lines_of(save("trailing", part + "more text\n")), "trailing: byte ");
    EXPECT_FAILURE(count_lines_of(save("plain" + ending, "plain text\n")), "plain" + ending);
  }
  EXPECT_EQ(count_lines_of(save("padded", contents(path("part.gz")) + std::string(512, '\0'))), 2U);
  EXPECT_FAILURE(count_lines_of(save("archive", "PK\3\4....")), "zip");
}

TEST_F(text_files, files_whose_size_is_not_their_length) {
  EXPECT_THAT(lines_of({"/proc/self/status"}), testing::Contains("Pid:\t" + std::to_string(getpid())));
  EXPECT_EQ(lines_of({"/sys/devices/system/cpu/online"}), split_plainly(contents("/sys/devices/system/cpu/online")));
}

TEST_F(text_files, slow_lines_run_on_several_workers) {
  for (const char* name : {"few.txt", "few.gz"}) {
    save_lines(counted(0, 100), path(name));
    support::rendezvous two(2);
    ns::lines(path(name)).on(support::simulated(2)).for_each([&](std::string_view) { two.meet(); });
    EXPECT_TRUE(two.met()) << name;
  }
}

TEST_F(text_files, memory_does_not_grow_with_the_files) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  for (const char* name : {"big.txt", "big.zst"}) {
    const auto write_and_copy = [&](int count) {
      return peak_growth_of([&] {
        const ns::executor two({.workers = 2});
        ns::range(0, count).on(two).write_lines(path(name));
        ns::lines({path(name), path(name)}).on(two).write_lines("/dev/null");
      });
    };
    const long small = write_and_copy(500'000);
    // Each worker may hold a 2 MiB buffer and as much in pieces, which a small file need not fill. The text is 39 MB.
    EXPECT_LT(write_and_copy(5'000'000), small + 8192) << name;
  }
}

}  // namespace
