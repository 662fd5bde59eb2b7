#include "numastream/detail/memory/serialise.hpp"

#include <gmock/gmock.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <functional>
#include <map>
#include <set>
#include <sstream>
#include <unordered_map>

#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using ns::detail::heap_bytes;
using ns::detail::spillable;

struct no_default {
  explicit no_default(int number) : value(number) {}
  bool operator==(const no_default&) const = default;
  int value;
};

class unhooked {
  std::string name_;
};

struct more_than_a_vector : std::vector<int> {
  int extra = 0;
};

template <class Field>
struct holder {
  Field field;
  bool operator==(const holder&) const = default;
  void serialize(auto& archive) { archive(field); }
};

struct tree {
  std::string label;
  std::vector<tree> children;
  bool operator==(const tree&) const = default;
};
template <class Archive>
void serialize(Archive& archive, tree& node) {
  archive(node.label, node.children);
}

class written_for_cereal : public holder<std::string> {
 public:
  written_for_cereal() = default;
  explicit written_for_cereal(const std::string& text) : holder{text}, numbers_{1, 2}, code_{3, 4} {}
  bool operator==(const written_for_cereal&) const = default;

 private:
  friend class cereal::access;
  template <class Archive>
  void serialize(Archive& archive, std::uint32_t /*version*/) {
    archive(cereal::base_class<holder>(this), CEREAL_NVP(numbers_), cereal::binary_data(code_.data(), sizeof code_));
  }

  std::vector<int> numbers_;
  std::array<int, 2> code_{};
};

static_assert(spillable<std::string_view> && spillable<std::vector<std::optional<std::string>>>);
static_assert(!spillable<unhooked> && !spillable<std::vector<unhooked>> && !spillable<more_than_a_vector>);
static_assert(!spillable<std::unique_ptr<int>> && !spillable<std::tuple<int&>> && !spillable<std::function<void()>>);
static_assert(!spillable<std::set<int, std::function<bool(int, int)>>>);

template <class T>
void expect_round_trip(const T& value) {
  ns::detail::bytes out;
  ns::detail::put(out, value);
  ns::detail::put(out, 7);
  std::span<const std::byte> in = out;
  EXPECT_TRUE(ns::detail::take<T>(in) == value) << ns::detail::type_name<T>();
  EXPECT_EQ(ns::detail::take<int>(in), 7);
  EXPECT_TRUE(in.empty());
}

TEST(serialise, standard_types_come_back_equal) {
  for (const std::size_t size : {0U, 254U, 255U, 70000U}) expect_round_trip(std::string(size, 'x'));
  expect_round_trip(std::tuple(no_default(1), std::optional<std::string>("a"), std::optional<std::string>()));
  expect_round_trip(std::vector<std::variant<no_default, std::string>>{no_default(2), "b"});
  expect_round_trip(std::pair(std::vector{true, false}, std::array<std::string, 2>{"c", "d"}));
  expect_round_trip(std::multimap<std::string, std::deque<no_default>>{{"e", {no_default(3)}}, {"e", {}}});
  expect_round_trip(std::unordered_map<int, std::forward_list<int>>{{1, {2, 3}}, {4, {}}});
  expect_round_trip(std::filesystem::path("/a/b"));
}

TEST(serialise, hash_tables_keep_their_order) {
  std::unordered_map<int, int> table;
  for (int i = 0; i < 200; ++i) {
    ns::detail::bytes out;
    ns::detail::put(out, table);
    std::span<const std::byte> in = out;
    ASSERT_TRUE(std::ranges::equal(ns::detail::take<decltype(table)>(in), table)) << i;
    table.emplace(i * i % 997, i);
  }
}

TEST(serialise, hooks_work_as_they_do_for_cereal) {
  expect_round_trip(tree{"root", {{"leaf", {}}}});
  expect_round_trip(holder<std::optional<std::pair<no_default, std::string>>>{std::pair(no_default(1), "a")});
  expect_round_trip(written_for_cereal("text"));
}

TEST(serialise, a_field_that_cannot_be_written_is_named) {
  ns::detail::bytes out;
  EXPECT_THAT([&] { ns::detail::put(out, holder<unhooked>()); }, support::fails_with("unhooked`"));
}

TEST(serialise, reading_past_the_end_throws) {
  ns::detail::bytes out;
  ns::detail::put(out, std::string(20, 'x'));
  std::span<const std::byte> in(out.data(), 10);
  EXPECT_THROW(ns::detail::take<std::string>(in), ns::error);
}

TEST(serialise, heap_bytes_sees_through_wrappers_and_hooks) {
  const std::string text(1000, 'x');
  EXPECT_EQ(heap_bytes(std::string("short")), 0);
  EXPECT_NEAR(heap_bytes(std::pair(1, std::optional(text))), 1000, 50);
  EXPECT_NEAR(heap_bytes(tree{text, {{text, {}}}}), 2050, 100);
}

}  // namespace
