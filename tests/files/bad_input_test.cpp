#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "files/files.hpp"
#include "files/stored_format.hpp"

namespace {

using column = ns::stored<std::uint64_t>;
using ns::detail::stored_header;

class bad_input : public with_files {
 protected:
  /// A valid file with a changed header, whose checksum is right again.
  std::string with_header(void (*change)(stored_header&)) {
    store(random_numbers(100), path("good"));
    std::string bytes = contents(path("good"));
    stored_header header;
    std::memcpy(&header, bytes.data(), sizeof(header));
    change(header);
    header.own_checksum = header.expected_checksum();
    std::memcpy(bytes.data(), &header, sizeof(header));
    return save("changed", bytes);
  }

  std::string npy(const std::string& dictionary, std::size_t data_size) {
    const std::string start{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, static_cast<char>(dictionary.size()), 0};
    return save("array.npy", start + dictionary + std::string(data_size, '\2'));
  }

  std::string npy(const std::string& dtype, const std::string& shape, std::size_t data_size) {
    return npy("{'descr': '" + dtype + "', 'fortran_order': False, 'shape': " + shape + "}", data_size);
  }
};

TEST_F(bad_input, what_is_not_a_readable_file) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_FAILURE(column::open(path("missing")), path("missing"), "No such file");
  EXPECT_FAILURE(column::open_raw(folder), folder, "directory");
  EXPECT_FAILURE(column::open_npy(path("pipe")), "pipe", "regular file");
  EXPECT_FAILURE(column::open_raw("/proc/self/status"), "size 0");
  EXPECT_FAILURE(count_lines_of(path("missing")), path("missing"), "No such file");
  EXPECT_FAILURE(count_lines_of(folder), folder, "directory");

  const std::string secret = save("secret", "12345678");
  chmod(secret.c_str(), 0);
  const uid_t user = geteuid();
  ASSERT_TRUE(user != 0 || seteuid(65534) == 0);
  EXPECT_FAILURE(column::open_raw(secret), secret, "Permission denied");
  EXPECT_FAILURE(count_lines_of(secret), secret, "Permission denied");
  ASSERT_EQ(seteuid(user), 0);
}

TEST_F(bad_input, the_error_has_the_path_and_the_offset) {
  try {
    static_cast<void>(column::open_raw(save("odd", std::string(21, 'x')), {.offset = 2}));
    FAIL();
  } catch (const ns::file_error& problem) {
    EXPECT_EQ(problem.path(), path("odd"));
    EXPECT_EQ(problem.offset(), 18U);
    EXPECT_THAT(problem.what(), has_all({"odd: byte 18: ", "partial record"}));
  }
  EXPECT_FAILURE(column::open_raw(path("odd"), {.offset = 22}), "past the end");
}

TEST_F(bad_input, another_type_or_format) {
  store({1, 2, 3}, path("column"));
  EXPECT_FAILURE(ns::stored<double>::open(path("column")), "holds uint64", "opened as float64");
  EXPECT_FAILURE(ns::stored<std::int64_t>::open(path("column")), "opened as int64");
  EXPECT_FAILURE(ns::stored<std::uint32_t>::open(path("column")), "opened as uint32");
  EXPECT_FAILURE(column::open_npy(path("column")), "not a .npy file");
  EXPECT_FAILURE(column::open(save("text", "1\n2\n")), "not a stored collection");
}

TEST_F(bad_input, headers_that_lie) {
  EXPECT_FAILURE(column::open(with_header([](stored_header& h) { h.version = 3; })), "version 3 is newer");
  EXPECT_FAILURE(column::open(with_header([](stored_header& h) { h.count = ~0ULL; })), "more than the file holds");
  EXPECT_FAILURE(column::open(with_header([](stored_header& h) { h.index_offset = ~0ULL; })), "more than the file");
  EXPECT_FAILURE(column::open(with_header([](stored_header& h) { h.block_length = 0; })), "blocks must hold");
  EXPECT_FAILURE(column::open(with_header([](stored_header& h) { h.block_length = ~0U; })), "blocks must hold");
  EXPECT_FAILURE(sum_of(column::open(with_header([](stored_header& h) { h.count = 99; }))), "wrong size");
  EXPECT_FAILURE(sum_of(column::open(with_header([](stored_header& h) { h.count = 101; }))), "wrong size");
}

TEST_F(bad_input, any_flipped_bit_or_changed_length) {
  for (const bool compress : {false, true}) {
    store(random_numbers(40, 0xff), path("good"), {.compress = compress});
    const std::string good = contents(path("good"));
    for (std::size_t i = 0; i < good.size(); ++i) {
      std::string flipped = good;
      flipped[i] ^= static_cast<char>(1 << i % 8);
      EXPECT_FAILURE(sum_of(column::open(save("bad", flipped))), path("bad") + ": byte ") << i;
      EXPECT_FAILURE(column::open(path("bad")).load(), path("bad") + ": byte ") << i;
      EXPECT_FAILURE(column::open(save("bad", good.substr(0, i))), "truncated") << i;
    }
    EXPECT_FAILURE(column::open(save("bad", good + good)), "stray bytes");
  }
}

TEST_F(bad_input, a_flipped_bit_passes_only_when_verification_is_off) {
  store(numbers(100'000), path("zeros"));
  std::string bytes = contents(path("zeros"));
  bytes[64 + 8 * 70'000] = 1;
  EXPECT_FAILURE(sum_of(column::open(save("bad", bytes))), "byte 524352", "block 2", "checksum");
  EXPECT_EQ(sum_of(column::open(path("bad"), {.verify = false})), 1U);
}

TEST_F(bad_input, a_file_truncated_during_the_run) {
  const numbers values = random_numbers(1'000'000);
  const auto cut = [&](const auto&) {
    if (std::filesystem::file_size(path("file")) > 1000) std::filesystem::resize_file(path("file"), 1000);
  };
  store(values, path("file"));
  EXPECT_FAILURE(ns::from(column::open(path("file"))).for_each(cut), path("file"), "truncated");
  save("file", bytes_of(values));
  EXPECT_FAILURE(ns::from(column::open_raw(path("file"))).for_each(cut), path("file"), "truncated");
  save("file", bytes_of(values));
  EXPECT_FAILURE(ns::lines(path("file")).for_each(cut), path("file"), "truncated");
  save("file", bytes_of(values));
  EXPECT_FAILURE(ns::numbered_lines(path("file")).for_each(cut), path("file"), "truncated");
}

TEST_F(bad_input, npy_dtype_and_shape) {
  using pairs = ns::stored<std::array<std::uint64_t, 2>>;
  EXPECT_EQ(column::open_npy(npy("<u8", "(3,)", 24)).size(), 3U);
  EXPECT_EQ(column::open_npy(npy("<u8", "()", 8)).size(), 1U);
  EXPECT_EQ(pairs::open_npy(npy("<u8", "(3, 2)", 48)).size(), 3U);
  EXPECT_EQ(column::open_npy(npy("<u8", "(3, 2)", 48), {.flatten = true}).size(), 6U);
  EXPECT_FAILURE(column::open_npy(npy("<u8", "(3, 2)", 48)), "shape (3, 2)", "flatten");
  EXPECT_FAILURE(pairs::open_npy(npy("<u8", "(3,)", 24), {.flatten = true}), "shape (3,)");
  EXPECT_FAILURE(column::open_npy(npy("<f8", "(3,)", 24)), "holds float64", "opened as uint64");
  EXPECT_FAILURE(column::open_npy(npy("|O", "(3,)", 24)), "'|O' is not a number");
  EXPECT_FAILURE(column::open_npy(npy("<u8", "(4,)", 24)), "more than the file holds");
  EXPECT_FAILURE(column::open_npy(npy("<u8", "(2,)", 24)), "stray bytes");
  EXPECT_FAILURE(column::open_npy(npy("<u8", "(-1,)", 24)), "shape is malformed");
  EXPECT_FAILURE(column::open_npy(npy("<u8", "(4294967296, 4294967296)", 0)), "impossibly large");
  EXPECT_FAILURE(column::open_npy(npy("{'descr': '<u8', 'fortran_order': True, 'shape': (2, 2)}", 32)), "Fortran");
  EXPECT_FAILURE(column::open_npy(npy("{'descr': '<u8', 'shape': (1,)}", 8)), "lacks");
  EXPECT_FAILURE(ns::from(ns::stored<bool>::open_npy(npy("|b1", "(3,)", 3))).count(), "neither 0 nor 1");
}

}  // namespace
