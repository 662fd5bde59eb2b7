#include <array>
#include <cstring>
#include <filesystem>
#include <numeric>

#include "files/files.hpp"
#include "support/sanitizers.hpp"

namespace {

using stored_files = with_files;
using column = ns::stored<std::uint64_t>;

struct alignas(128) padded {
  char tag;
  std::uint64_t value;
};

struct with_view {
  int id;
  struct {
    std::string_view name;
  } inner;
};

class with_private_fields {
  [[maybe_unused]] double x_ = 0, y_ = 0;
};

static_assert(ns::storable<padded> && ns::storable<with_private_fields> && ns::storable<std::array<float, 3>>);
static_assert(!ns::storable<with_view> && !ns::storable<std::string_view> && !ns::storable<const char*> &&
              !ns::storable<std::string> && !ns::storable<std::array<int*, 2>>);

TEST_F(stored_files, every_format_and_option_returns_what_was_written) {
  for (const std::size_t count : {0, 1, 2049, 32768, 32769, 300'001}) {
    const numbers values = random_numbers(count, 0xfffff);
    store(values, path("plain"));
    store(values, path("packed"), {.compress = true});
    ns::from(values).write_raw(path("raw"));
    ns::from(values).write_npy(path("npy"));
    EXPECT_TRUE(contents(path("raw")) == bytes_of(values));
    for (const bool direct : {false, true}) {
      for (const column& opened :
           {column::open(path("plain"), {.direct = direct}), column::open(path("packed"), {.direct = direct}),
            column::open_raw(path("raw"), {.direct = direct}), column::open_npy(path("npy"), {.direct = direct})}) {
        EXPECT_EQ(opened.size(), count);
        EXPECT_EQ(read_all(opened), values);
        EXPECT_EQ(read_all(opened.load()), values);
      }
    }
  }
}

TEST_F(stored_files, raw_files_have_an_offset_and_a_byte_order) {
  const numbers values = random_numbers(70'003);
  ns::from(values).write_raw(path("big"), {.byte_order = std::endian::big});
  EXPECT_EQ(static_cast<unsigned char>(contents(path("big"))[0]), values[0] >> 56);
  const std::string shifted = save("shifted", "abc" + contents(path("big")));
  for (const bool direct : {false, true}) {
    const column opened = column::open_raw(shifted, {.offset = 3, .byte_order = std::endian::big, .direct = direct});
    EXPECT_EQ(read_all(opened), values);
    EXPECT_EQ(read_all(opened.load()), values);
  }
  EXPECT_FAILURE(ns::stored<padded>::open_raw(save("empty", ""), {.byte_order = std::endian::big}), "byte order");
}

TEST_F(stored_files, records_are_aligned_compressed_and_free_of_stray_padding) {
  std::vector<padded> records(5000);
  std::memset(static_cast<void*>(records.data()), 'X', records.size() * sizeof(padded));
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i].tag = 't';
    records[i].value = i % 50;
  }
  for (const bool compress : {false, true}) {
    ns::from(records).write_stored(path("records"), {.compress = compress});
    const auto opened = ns::stored<padded>::open(path("records"), {.direct = !compress});
    const auto value_if_aligned = [](const padded& record) {
      const void* volatile address = &record;
      return reinterpret_cast<std::uintptr_t>(address) % alignof(padded) == 0 ? record.value : 0;
    };
    EXPECT_EQ(ns::from(opened).map(value_if_aligned).sum(), 100U * 49 * 25);
    EXPECT_EQ(opened.stored_bytes() < 10'000, compress);
    EXPECT_EQ(contents(path("records")).find("XXXX"), std::string::npos);
  }
}

TEST_F(stored_files, the_file_depends_on_the_elements_alone) {
  const numbers values = random_numbers(400'000, 0xfff);
  for (const bool compress : {false, true}) {
    store(values, path("whole"), {.compress = compress});
    const auto all = [](std::uint64_t) { return true; };
    ns::from(values).filter(all).grain(777).write_stored(path("filtered"), {.compress = compress});
    ns::from(values).filter(all).grain(300'000).sequential().write_stored(path("serial"), {.compress = compress});
    EXPECT_TRUE(contents(path("filtered")) == contents(path("whole")));
    EXPECT_TRUE(contents(path("serial")) == contents(path("whole")));
  }
}

TEST_F(stored_files, a_loaded_column_stays_packed_and_needs_no_file) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  const numbers values = random_numbers(1 << 22, 0xffff);
  store(values, path("column"), {.compress = true});
  std::optional<column> loaded;
  EXPECT_LT(peak_growth_of([&] { loaded = column::open(path("column")).load(); }), 16 << 10);
  std::filesystem::resize_file(path("column"), 0);
  EXPECT_EQ(sum_of(*loaded), std::reduce(values.begin(), values.end()));
}

TEST_F(stored_files, numbers_that_do_not_pack_are_no_larger_for_it) {
  const numbers noise = random_numbers(50'000);
  store(noise, path("noise"), {.compress = true});
  EXPECT_EQ(column::open(path("noise")).stored_bytes(), 50'000 * 8 + 2 * 32);
  numbers few_values = random_numbers(50'000, 7);
  for (std::uint64_t& value : few_values) value = noise[value];
  store(few_values, path("few"), {.compress = true});
  EXPECT_LT(column::open(path("few")).stored_bytes(), 100'000);
  EXPECT_EQ(read_all(column::open(path("few"))), few_values);
}

TEST_F(stored_files, a_file_can_be_rewritten_from_itself) {
  const numbers values = random_numbers(200'000, 0xff);
  store(values, path("column"));
  const column old = column::open(path("column"));
  ns::from(old).write_stored(path("column"), {.compress = true});
  EXPECT_EQ(read_all(column::open(path("column"))), values);
  EXPECT_EQ(read_all(old), values);
}

TEST_F(stored_files, memory_does_not_grow_with_the_file) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  for (const bool compress : {false, true}) {
    const auto write_and_scan = [&](std::uint64_t count) {
      return peak_growth_of([&] {
        const ns::executor two({.workers = 2});
        ns::range(std::uint64_t{0}, count).on(two).write_stored(path("column"), {.compress = compress});
        EXPECT_EQ(ns::from(column::open(path("column"))).on(two).sum(), count * (count - 1) / 2);
      });
    };
    const long small = write_and_scan(1'000'000);
    EXPECT_LT(write_and_scan(10'000'000), small + 4096);
  }
}

TEST_F(stored_files, the_report_counts_the_stored_bytes) {
  store(random_numbers(100'000), path("column"));
  for (const column& opened : {column::open(path("column")), column::open(path("column")).load(),
                               column::open(path("column"), {.direct = true})}) {
    ns::locality_report report;
    static_cast<void>(ns::from(opened).measure(report).max());
    EXPECT_EQ(report.local_bytes() + report.remote_bytes() + report.unknown_bytes(), 800'000U);
  }
}

/// The elements of golden/version-1.nsc: a stretch for each packing scheme, and a short last block that is plain.
std::vector<double> golden_values() {
  std::vector<double> values;
  for (int i = 0; i < 32768; ++i) {
    const std::array stretches{i * 37 % 11 / 100.0, i * 250.0, i / 100 * 7919 % 1009 * 1.0, i % 97 == 0 ? i : -1.0,
                               i % 500 == 0 ? -0.0 : i % 3 * 0.1};
    values.push_back(i / 2048 < 5 ? stretches[i / 2048] : 1e300);
  }
  values.push_back(3.141592653589793);
  return values;
}

TEST_F(stored_files, version_1_files_stay_readable) {
  const auto golden = ns::stored<double>::open(STORAGE_TEST_FOLDER "/golden/version-1.nsc");
  EXPECT_TRUE(bytes_of(ns::from(golden).to_vector()) == bytes_of(golden_values()));
}

}  // namespace
