// Rounds in one process, driven by a stage that holds every block of a round before it hands any on.

#include <gmock/gmock.h>

#include <atomic>
#include <numastream/numastream.hpp>
#include <vector>

namespace {

namespace ns = numastream;
using namespace ns::detail;

struct figures {
  std::size_t rounds = 0;
  std::atomic<std::size_t> unsettled = 0;
};

template <node Upstream>
struct holding_node : stage<Upstream> {
  using output = element<int&&>;
  static constexpr ns::detail::shape shape = Upstream::shape.in_sequence().with(&ns::detail::shape::needs_rounds, true);

  struct held_block {
    interval positions;
    bool last = false;
    bool more = false;
    std::vector<int> items;
  };

  [[nodiscard]] std::size_t round_size() const { return std::min(wish, ns::detail::round_size(this->upstream)); }

  void settle(rounds& round, interval /*positions*/) {
    ++seen->rounds;
    settled = round.blocks();
    EXPECT_LE(settled.size(), wish);
    held.assign(settled.size(), {});
    execute_round(this->upstream, round, [&](const block& at) {
      held_block& own = held[at.index - settled.lo];
      own.positions = {at.lo, at.hi};
      own.last = at.last;
      return own.more = push_block(this->upstream, at, [&](int item) { return own.items.push_back(item), true; });
    });
  }

  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, auto&& sink) {
    if (at.index >= settled.hi) {
      // A worker may take an empty block past the end of a `concat`'s half before it sees that end.
      if (at.lo < at.hi) ++seen->unsettled;
      return push_block(this->upstream, at, [&](int x) { return sink(+x); });
    }
    const held_block& own = held[at.index - settled.lo];
    EXPECT_EQ(std::tuple(at.lo, at.hi, at.last), std::tuple(own.positions.lo, own.positions.hi, own.last));
    return std::ranges::all_of(own.items, [&](int x) { return sink(+x); }) && own.more;
  }

  std::size_t wish;
  figures* seen;
  interval settled{};
  std::vector<held_block> held{};
};

template <node Node>
auto in_rounds(ns::stream<Node> source, std::size_t wish, figures& seen) {
  return stream_access::make(holding_node<Node>{{std::move(stream_access::use(source))}, wish, &seen});
}

const ns::executor& two_nodes() {
  static const ns::executor workers({.topology = ns::topology::from_synthetic("numa:2 core:2 pu:1")});
  return workers;
}

TEST(rounds, are_as_short_as_the_least_wish_and_show_every_pass_the_same_blocks) {
  for (const int size : {0, 1, 100, 5000}) {
    figures first;
    figures second;
    auto twice = in_rounds(
        in_rounds(ns::range(0, size), 7, first).enumerate().map([](auto pair) { return pair.second; }), 20, second);
    EXPECT_EQ(twice.on(two_nodes()).to_vector(), ns::range(0, size).to_vector());
    EXPECT_EQ(first.rounds, (block_plan({.size = std::size_t(size)}, block_order::in_order).count() + 6) / 7);
    EXPECT_EQ(second.rounds, first.rounds);
  }
}

TEST(rounds, stop_where_the_stream_ends) {
  figures seen;
  const auto small = [](int x) { return x < 100 ? x < 50 : throw std::out_of_range("too far"); };
  EXPECT_EQ(in_rounds(ns::iota(0).take_while(small), 1000, seen).on(two_nodes()).sum(), 1225);
  EXPECT_EQ(seen.rounds, 1);
  EXPECT_THROW(static_cast<void>(in_rounds(ns::iota(0).filter(small), 3, seen).sum()), std::out_of_range);
}

TEST(rounds, reach_inner_streams) {
  figures seen;
  const auto inner = [&](int x) { return in_rounds(ns::range(0, x), 2, seen); };
  EXPECT_THAT(ns::of(3, 0, 1).sequential().flat_map(inner).to_vector(), testing::ElementsAre(0, 1, 2, 0));
  EXPECT_EQ(seen.rounds, 4);
  EXPECT_EQ(seen.unsettled, 0);
}

TEST(rounds, reach_both_halves_of_a_concat) {
  for (const int split : {0, 1, 10, 300}) {
    figures first;
    figures second;
    auto both = ns::concat(in_rounds(ns::range(0, split), 1, first), in_rounds(ns::range(split, 2000), 5, second));
    EXPECT_EQ(both.on(two_nodes()).to_vector(), ns::range(0, 2000).to_vector());
    EXPECT_EQ(first.unsettled + second.unsettled, 0);
    // The end of this first half comes as a surprise.
    auto cut = ns::iota(0).take_while([=](int x) { return x < split; });
    EXPECT_EQ(ns::concat(in_rounds(cut, 4, first), in_rounds(ns::range(split, 2000), 5, second)).on(two_nodes()).sum(),
              1999 * 1000);
    EXPECT_EQ(first.unsettled, 0);
    EXPECT_LT(second.unsettled, 4);
  }
}

TEST(rounds, are_one_phase_of_progress) {
  figures seen;
  std::vector<ns::progress_report> reports;
  EXPECT_EQ(in_rounds(ns::range(0, 5000), 7, seen).progress([&](const auto& each) { reports.push_back(each); }).count(),
            5000);
  EXPECT_EQ(reports.back().phase, 1);
  EXPECT_EQ(reports.back().done, 5000);
  EXPECT_EQ(reports.back().total, 5000);
}

TEST(rounds, of_a_terminal_cover_an_unordered_plan_in_order) {
  const run_settings settings{.executor = two_nodes(), .result_placement = {}, .name = {}};
  const run owner(settings);
  auto numbers = ns::range(0, 1000);
  auto& source = stream_access::use(numbers);
  for (const block_order order : {block_order::any, block_order::joined}) {
    std::atomic<std::size_t> done = 0;
    std::vector<std::size_t> after;
    execute(
        source, owner, block_plan(source.open(owner), order, 10),
        [&](const block& at) {
          EXPECT_EQ(at.lo / 300, after.size());
          done += at.hi - at.lo;
          return true;
        },
        [] { return std::size_t{30}; }, [&](rounds& /*round*/) { after.push_back(done); });
    EXPECT_THAT(after, testing::ElementsAre(300, 600, 900, 1000));
  }
}

}  // namespace
