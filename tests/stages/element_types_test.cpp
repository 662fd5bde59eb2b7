#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include <chrono>
#include <map>
#include <memory>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"

namespace {
struct printing {
  std::string name;
  void serialize(auto& out) const { out << name; }
};
struct for_another_library {
  std::string name;
  void serialize(auto& stream) { stream.text(name); }
};
struct marked : for_another_library {};
}  // namespace

template <>
inline constexpr bool numastream::foreign_serialize<marked> = true;

namespace {

namespace ns = numastream;
using testing::ElementsAre;

constexpr auto any = [](const auto&) { return true; };

TEST(element_types, move_only) {
  using box = std::unique_ptr<int>;
  const auto open = [](const box& boxed) { return *boxed; };
  auto boxes = ns::range(0, 5000).map([](int x) { return std::make_unique<int>(x); }).to_vector();
  EXPECT_EQ(ns::from(boxes).filter(any).skip(4998).map(open).sum(), 4998 + 4999);
  auto groups = ns::from(std::move(boxes))
                    .distinct_by([](const box& boxed) { return *boxed / 2; })
                    .sorted_by(open, ns::descending)
                    .limit(6)
                    .window_fixed(2)
                    .flat_map([](std::vector<box>&& window) { return std::move(window); })
                    .collect(ns::grouping_by([](const box& boxed) { return *boxed % 4; }));
  EXPECT_THAT(ns::from(groups.at(2)).map(open).to_vector(), ElementsAre(4998, 4994, 4990));
}

TEST(element_types, over_aligned) {
  struct alignas(256) wide {
    int value;
  };
  const auto aligned = [](const wide& item) { return reinterpret_cast<std::uintptr_t>(&item) % 256 == 0; };
  const auto items = ns::range(0, 3000)
                         .map([](int x) { return wide{x}; })
                         .filter(aligned)
                         .skip(1)
                         .sorted([&](const wide& a, const wide& b) { return aligned(a) && a.value > b.value; })
                         .filter(aligned)
                         .to_array();
  EXPECT_EQ(items.size(), 2999);
  EXPECT_EQ(items[0].value, 2999);
  EXPECT_TRUE(aligned(items[0]));
}

TEST(element_types, trivial_but_without_a_default_constructor) {
  struct id {
    id() = delete;
    explicit id(int number) : value(number) {}
    int value;
  };
  auto ids = ns::range(0, 100).map([](int i) { return id(i); }).filter([](id x) { return x.value % 2 == 0; });
  EXPECT_EQ(ids.take_while([](id x) { return x.value < 9; }).window_fixed(2).count(), 3);
}

TEST(element_types, with_a_serialize_function_for_another_purpose) {
  EXPECT_EQ(ns::of(for_another_library{"a"}).to_vector().size(), 1);
  EXPECT_EQ(ns::of(printing{"b"}, printing{"a"}).sorted_by(&printing::name).find_first()->name, "a");
  EXPECT_EQ(ns::of(marked{{"b"}}, marked{{"a"}}).sorted_by(&marked::name).find_first()->name, "a");
}

TEST(element_types, that_are_their_own_elements) {
  const auto parse = [](const std::string& text) { return nlohmann::json::parse(text); };
  EXPECT_THAT(ns::of("[1]", "2", "2").map(parse).distinct().sorted().to_vector(), ElementsAre(2, parse("[1]")));
}

TEST(element_types, bools) {
  const std::vector<bool> flags = ns::range(0, 90'000).map([](int x) { return x % 3 == 0; }).to_vector();
  EXPECT_EQ(ns::from(flags).sum(), 30'000);
  EXPECT_THAT(ns::from(flags).distinct().sorted().limit(5).to_array(), ElementsAre(false, true));
  EXPECT_THAT(*ns::from(flags).window_sliding(3).find_first(), ElementsAre(true, false, false));
  EXPECT_EQ(ns::from(flags).collect(ns::to<std::vector>()), flags);
}

TEST(in_place, updates_reach_the_source_through_any_stage_that_passes_elements_on) {
  std::vector<int> values(6);
  ns::from(values).filter(any).skip(1).limit(4).enumerate().for_each(
      [](auto p) { p.second = static_cast<int>(p.first); });
  ns::zip(values, ns::iota(0)).for_each([](auto p) { p.first += 10 * p.second; });
  ns::rows(values, 3).for_each([](std::span<int> row) { row[0] += 100; });
  ns::of(0).flat_map([&](int) -> auto& { return values; }).skip(5).for_each([](int& x) { x = -x; });
  for (int& x : ns::from(values).limit(1)) ++x;
  EXPECT_THAT(values, ElementsAre(101, 10, 21, 132, 43, -50));
}

TEST(lifetimes, views_into_temporaries_survive_buffering_and_are_kept_as_strings) {
  class opaque {
   public:
    explicit opaque(const std::string& text) : text_(text) {}
    [[nodiscard]] std::string_view text() const { return text_; }

   private:
    std::string_view text_;
  };
  const auto text_of = [](int x) { return std::string(30, 'x') + std::to_string(x); };
  const auto texts = [&] { return ns::range(0, 3000).on(support::simulated(4)).map(text_of); };
  const auto view = [](const std::string& text) { return std::string_view(text); };
  const std::vector<std::string> expected = texts().to_vector();
  EXPECT_EQ(texts().map(view).distinct().to_vector(), expected);
  EXPECT_EQ(texts().map(view).enumerate().take_while(any).map([](auto p) { return p.second; }).to_vector(), expected);
  EXPECT_EQ(
      texts().map([](const std::string& text) { return opaque(text); }).take_while(any).map(&opaque::text).to_vector(),
      expected);
  EXPECT_EQ(ns::from(std::vector(expected)).map(view).to_vector(), expected);
  static_assert(std::same_as<decltype(ns::from(expected).map(view).to_vector()), std::vector<std::string_view>>);
}

}  // namespace
