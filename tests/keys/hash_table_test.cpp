#include "numastream/detail/keys/hash_table.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include <ranges>
#include "numastream/detail/keys/hashing.hpp"

namespace {

namespace detail = numastream::detail;
using u64 = std::uint64_t;
using table = detail::hash_table<u64>;

constexpr auto any_value = [](u64 /*value*/) { return true; };

// With repeats, the hash that marks an empty slot, and runs that wrap around the table's end.
std::vector<u64> awkward_hashes(std::mt19937_64& random, std::size_t count) {
  std::vector<u64> hashes;
  while (hashes.size() < count) {
    const std::array choices{u64{0}, random() % 8, ~(random() % 64), detail::spread_bits(random() % count), random()};
    hashes.push_back(choices[random() % choices.size()]);
  }
  return hashes;
}

std::vector<std::pair<u64, u64>> drained(table& from) {
  std::vector<std::pair<u64, u64>> all;
  from.drain([&](std::span<table::slot> slots) {
    from.sort_drained(slots, std::less());
    for (const table::slot& each : slots) all.emplace_back(each.hash, each.value);
  });
  return all;
}

TEST(hash_table, counts_as_a_map_does_and_drains_in_hash_order) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  table counts(0);
  for (const std::size_t size : {1, 3, 50, 20'000, 7}) {
    const std::vector<u64> hashes = awkward_hashes(random, size);
    std::map<u64, u64> expected;
    for (std::size_t first = 0; first < size; first += detail::key_batch) {
      counts.update_each(
          std::min(detail::key_batch, size - first), [&](std::size_t i) { return hashes[first + i]; },
          [&](std::size_t i, u64& count, bool is_new) {
            EXPECT_EQ(is_new, expected[hashes[first + i]]++ == 0);
            ++count;
          });
    }
    EXPECT_EQ(counts.size(), expected.size());
    for (const auto& [hash, count] : expected) ASSERT_THAT(counts.find(hash, any_value), testing::Pointee(count));
    EXPECT_THAT(drained(counts), testing::ElementsAreArray(expected));
    EXPECT_EQ(counts.find(hashes[0], any_value), nullptr);
  }
}

TEST(hash_table, a_quick_search_is_right_or_gives_up) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  table values(0);
  values.make_sparse();
  for (const u64 hash : awkward_hashes(random, 3000)) {
    u64* const found = values.find(hash, any_value);
    EXPECT_THAT(table::quick_search(values)(hash), testing::AnyOf(nullptr, found));
    if (found == nullptr) values.add(hash, hash);
  }
}

TEST(hash_table, tells_values_with_one_hash_apart) {
  table values(0);
  for (u64 value = 0; value < 100; ++value) values.add(7, value);
  EXPECT_THAT(values.find(7, [](u64 value) { return value == 99; }), testing::Pointee(99));
  EXPECT_EQ(values.find(7, [](u64 value) { return value == 100; }), nullptr);
  EXPECT_FALSE(values.can_be_split());
  values.add(u64{1} << 60U, 0);
  EXPECT_TRUE(values.can_be_split());
}

TEST(hash_table, hashes_that_arrive_in_order_do_not_cluster) {
  std::vector<u64> hashes(50'000);
  std::ranges::generate(hashes, [next = u64{0}]() mutable { return detail::spread_bits(++next); });
  std::ranges::sort(hashes);
  hashes.resize(hashes.size() / 8);  // By their leading bits, these would all lie in a table's first eighth.
  table one_by_one(0);
  table in_batches(0);
  for (const u64 hash : hashes) one_by_one.add(hash, hash);
  for (std::size_t first = 0; first < hashes.size(); first += 125) {
    in_batches.update_each(
        125, [&](std::size_t i) { return hashes[first + i]; },
        [&](std::size_t i, u64& value, bool /*is_new*/) { value = hashes[first + i]; });
  }
  for (table* const each : {&one_by_one, &in_batches}) {
    const auto is_near_home = [search = table::quick_search(*each)](u64 hash) { return search(hash) != nullptr; };
    EXPECT_GT(std::ranges::count_if(hashes, is_near_home), hashes.size() / 2);
    EXPECT_TRUE(std::ranges::equal(drained(*each) | std::views::keys, hashes));
  }
}

TEST(hash_table, an_integer_is_recovered_from_its_hash) {
  for (const u64 key : {u64{0}, u64{1}, u64{1} << 63U, ~u64{0}, u64{0x123456789abcdef}}) {
    EXPECT_EQ(detail::integer_with_hash(detail::hash_key(key)), key);
  }
}

}  // namespace
