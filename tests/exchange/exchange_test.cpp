#include "numastream/detail/exchange/exchange.hpp"

#include <string>

#include "memory/budgets.hpp"
#include "numastream/detail/exchange/record_scatter.hpp"

namespace {

namespace detail = ns::detail;
using u64 = std::uint64_t;

constexpr std::size_t partitions = 16;

// The first half of the numbers is spread evenly, and most of the second goes to one partition.
constexpr u64 count = 200'000;
std::size_t partition_for(u64 number) { return number > count / 2 && number % 8 != 0 ? 3 : scrambled(number) >> 60U; }

struct by_number {
  std::size_t operator()(u64 number) const { return partition_for(number); }
  std::size_t operator()(const std::vector<u64>& numbers) const { return partition_for(numbers.front()); }
};

template <class T>
std::vector<std::vector<T>> exchanged(const ns::executor& exec, T (*make)(u64)) {
  const detail::run_settings settings{.executor = exec, .result_placement = {}, .name = {}};
  const detail::run owner(settings);
  detail::memory_share share(owner);
  static constexpr std::array kinds{&detail::codec_of<T>};
  detail::exchange items({kinds, "test"}, partitions, share, owner);
  detail::made_per_seat<detail::scatter_writer<T, by_number>> writers(owner);
  const auto anywhere = [](std::size_t /*position*/) { return detail::home(); };
  owner.execute(owner.plan({count}, detail::block_order::any), anywhere, [&](const detail::block& at) {
    auto& out = writers.of(at.seat, items, at.seat, std::size_t{0}, by_number());
    out.begin_block(at);
    for (u64 number = at.lo; number < at.hi; ++number) out.add(make(number));
    return true;
  });
  detail::finish_writers(writers, owner);
  items.deliver();

  std::vector<std::vector<T>> read(partitions);
  items.for_each_partition([&](std::size_t partition, std::size_t /*seat*/) {
    detail::page_reader reader;
    items.read(partition, reader,
               [&](detail::item_span some) { std::ranges::move(some.as<T>(), std::back_inserter(read[partition])); });
  });
  return read;
}

template <class T>
void expect_a_stable_scatter(T (*make)(u64)) {
  std::vector<std::vector<T>> expected(partitions);
  for (u64 number = 0; number < count; ++number) expected[partition_for(number)].push_back(make(number));
  EXPECT_TRUE(exchanged(without_a_folder("1G"), make) == expected);
  EXPECT_TRUE(exchanged(budgeted("1G", 7), make) == expected);
  EXPECT_THAT([&] { return exchanged(without_a_folder("1M"), make); }, support::fails_with("/no/such/folder"));
  EXPECT_TRUE(exchanged(budgeted("1M", 7), make) == expected);
}

TEST(exchange, keeps_the_order_of_plain_records_in_memory_and_on_disk) {
  expect_a_stable_scatter(+[](u64 number) { return number; });
}

TEST(exchange, keeps_the_order_of_objects_in_memory_and_on_disk) {
  expect_a_stable_scatter(+[](u64 number) { return std::vector<u64>(1 + (number % 3), number); });
}

}  // namespace
