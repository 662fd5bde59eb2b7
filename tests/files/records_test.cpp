#include <cfenv>
#include <chrono>
#include <cstring>

#include "files/files.hpp"

namespace {

using records = with_files;

struct reading {
  int id;
  float value;
};
struct position {
  std::int16_t x;
  std::int16_t y;
};
struct event {
  std::chrono::sys_seconds when;
  position path[2];
  std::optional<double> weight;
  std::array<char, 8> code;
};

TEST_F(records, are_recognised_by_their_fields) {
  ns::of(reading{7, 0.5}).write_stored(path("readings"));
  struct swapped {
    float value;
    int id;
  };
  struct unsigned_id {
    unsigned id;
    float value;
  };
  struct renamed {
    int number;
    float value;
  };
  EXPECT_FAILURE(ns::stored<swapped>::open(path("readings")), "holds 8-byte record {id: int32, value: float32}",
                 "opened as 8-byte record {value: float32, id: int32}");
  EXPECT_FAILURE(ns::stored<unsigned_id>::open(path("readings")), "{id: uint32");
  EXPECT_EQ(ns::from(ns::stored<renamed>::open(path("readings"))).find_first()->number, 7);

  ns::of(position{1, 2}).write_stored(path("positions"));
  struct turned {
    std::int16_t y;
    std::int16_t x;
  };
  EXPECT_FAILURE(ns::stored<turned>::open(path("positions")), "{x: int16, y: int16}", "{y: int16, x: int16}");

  ns::of(std::chrono::seconds(1)).write_stored(path("times"));
  EXPECT_FAILURE(ns::stored<std::chrono::milliseconds>::open(path("times")), "int64, 1/1>", "int64, 1/1000>");
}

TEST_F(records, have_a_description_that_is_checked) {
  ns::of(reading{7, 0.5}).write_stored(path("good"));
  const std::string good = contents(path("good"));
  ASSERT_TRUE(good.ends_with("{id: int32, value: float32}"));
  EXPECT_FAILURE(ns::stored<reading>::open(save("bad", good.substr(0, good.size() - 1) + ']')), "description",
                 "checksum");
  EXPECT_FAILURE(ns::stored<reading>::open(save("bad", good.substr(0, good.size() - 1))), "truncated");
}

event golden_event(int i) {
  const auto small = static_cast<std::int16_t>(i);
  return {.when = std::chrono::sys_seconds(std::chrono::hours(i)),
          .path = {{small, 1}, {2, small}},
          .weight = i % 2 == 0 ? std::optional(i / 4.0) : std::nullopt,
          .code = {'e', static_cast<char>('a' + (i % 26))}};
}

TEST_F(records, of_every_version_stay_readable) {
  const auto is_golden = [](const auto& numbered) {
    return ns::detail::same_key(numbered.second, golden_event(static_cast<int>(numbered.first)));
  };
  for (const std::string name : {"version-1-records.nsc", "version-2.nsc"}) {
    const auto golden = ns::stored<event>::open(STORAGE_TEST_FOLDER "/golden/" + name);
    EXPECT_EQ(ns::from(golden).enumerate().filter(is_golden).count(), 20) << name;
  }
  // Every compiler writes these very bytes.
  ns::range(0, 20).map(golden_event).write_stored(path("events"));
  EXPECT_TRUE(contents(path("events")) == contents(STORAGE_TEST_FOLDER "/golden/version-2.nsc"));
}

class hidden {
 public:
  void set() {
    tag_ = 1;
    inner_[0].tag = inner_[1].tag = 1;
    inner_[0].value = inner_[1].value = 1;
    flags_ = 1;
  }

 private:
  struct inner {
    char tag;
    int value;
  };

  char tag_;
  inner inner_[2];
  unsigned flags_ : 3;
};
struct derived : position {
  double value;
};
struct holder {
  char tag;
  std::optional<std::int64_t> absent;
  std::variant<char, std::int64_t> small;
  long double precise;
};

/// Writes a record that was put together in memory full of ones, and returns how many bits the file has set.
template <class T>
int bits_written(const std::string& path, void (*fill)(T&)) {
  std::vector<T> one(1);
  std::memset(static_cast<void*>(one.data()), 0xff, sizeof(T));
  void (*volatile unseen)(T&) = fill;
  unseen(one[0]);
  ns::from(one).write_raw(path);
  int bits = 0;
  for (const unsigned char byte : contents(path)) bits += std::popcount(byte);
  return bits;
}

TEST_F(records, reach_the_file_without_old_memory) {
  EXPECT_EQ(bits_written<hidden>(path("raw"), [](hidden& record) { record.set(); }), 6);
  EXPECT_EQ(bits_written<derived>(path("raw"), [](derived& record) { record.x = record.y = 1, record.value = 0; }), 2);
  const auto fill = [](holder& record) {
    record.tag = 1;
    new (&record.absent) std::optional<std::int64_t>;
    new (&record.small) std::variant<char, std::int64_t>('\1');
    record.precise = 0;
  };
  EXPECT_EQ(bits_written<holder>(path("raw"), fill), 2);
}

TEST_F(records, are_packed_alike_in_any_rounding_mode) {
  const std::vector<double> prices = ns::range(0, 10'000).map([](int i) { return i / 100.0; }).to_vector();
  ns::from(prices).write_stored(path("nearest"), {.compress = true});
  std::fesetround(FE_UPWARD);
  ns::from(prices).write_stored(path("upward"), {.compress = true});
  const std::vector<double> read_upward = ns::from(ns::stored<double>::open(path("nearest"))).to_vector();
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(read_upward == prices);
  EXPECT_TRUE(contents(path("upward")) == contents(path("nearest")));
}

}  // namespace
