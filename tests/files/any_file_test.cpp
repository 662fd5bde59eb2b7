#include "files/files.hpp"

namespace {

using any_file = with_files;
using ns::file_format;

TEST_F(any_file, describes_and_converts_without_knowing_the_type) {
  const numbers values = random_numbers(1000, 0xff);
  const ns::any_file raw{
      save("a.bin", "skip" + std::string(bytes_of(values))), file_format::raw, "uint64", {.offset = 4}};
  ns::convert_file(raw, path("a.txt"), file_format::text);
  ns::convert_file({path("a.txt"), file_format::text, "uint64"}, path("a.nsc"), file_format::stored,
                   {.stored = {.compress = true}});
  EXPECT_EQ(read_all(ns::stored<std::uint64_t>::open(path("a.nsc"))), values);

  const ns::file_summary summary = ns::describe_file({path("a.nsc")});
  EXPECT_EQ(summary.type, "uint64");
  EXPECT_EQ(summary.element_bytes, 8);
  EXPECT_EQ(summary.size, 1000);
  EXPECT_LT(summary.stored_bytes, 2000);
}

TEST_F(any_file, only_verifying_reads_the_elements) {
  store(random_numbers(1000), path("a.nsc"));
  std::string bytes = contents(path("a.nsc"));
  bytes[bytes.size() / 2] ^= 1;
  const ns::any_file damaged{save("b.nsc", bytes)};
  EXPECT_EQ(ns::describe_file(damaged).size, 1000);
  EXPECT_FAILURE(ns::verify_file(damaged), "b.nsc", "checksum");
}

TEST_F(any_file, refuses_what_it_cannot_know_or_read) {
  const std::string text = save("a.txt", "1\n\x1b[2J\n");
  EXPECT_THROW(ns::describe_file({text, file_format::text, "int8"}), ns::error);
  EXPECT_THROW(ns::describe_file({text, file_format::raw}), ns::error);
  EXPECT_FAILURE(ns::convert_file({text, file_format::text, "int8"}, path("a.nsc"), file_format::stored),
                 R"(line 2: "\x1b[2J" is not one number)");
}

}  // namespace
