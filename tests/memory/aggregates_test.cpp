#include <chrono>
#include <map>

#include "memory/budgets.hpp"

namespace {

using std::string;
using support::fails_with;

struct line_item {
  string product;
  std::optional<double> price;
  bool operator==(const line_item&) const = default;
};

/// Its `serialize` would lose all but the id.
struct order {
  int id;
  string customer;
  std::vector<line_item> items;
  std::chrono::sys_days day;
  string notes[2];
  std::map<string, order> returns;

  bool operator==(const order&) const = default;
  void serialize(auto& archive) { archive(id); }
};

order order_of(int i) {
  order made{
      .id = i,
      .customer = "a customer with the number " + std::to_string(scrambled(i) % 30'000),
      .items = std::vector<line_item>(i % 3, {string(20, 'p'), i % 2 == 0 ? std::optional(i / 4.0) : std::nullopt}),
      .day = std::chrono::sys_days(std::chrono::days(i % 2)),
      .notes = {"", string(i % 40, 'n')},
      .returns = {}};
  if (i % 16 == 1) made.returns.emplace("faulty", order_of(i + 1));
  return made;
}

struct visit {
  string customer;
  std::chrono::sys_days day;
};

template <class Job>
void expect_same_when_spilled(Job job) {
  const auto on = [&](const ns::executor& exec) { return job(ns::range(0, 40'000).on(exec).map(order_of)); };
  EXPECT_THAT([&] { on(without_a_folder("256K")); }, fails_with("/no/such/folder"));
  EXPECT_TRUE(on(budgeted("256K", 3)) == on(budgeted("1G", 2)));
}

TEST(spilled_aggregates, are_the_same_as_in_memory) {
  const auto visit_of = [](const order& each) { return visit{each.customer, each.day}; };
  expect_same_when_spilled([&](auto orders) { return orders.sorted_by(visit_of).to_vector(); });
  expect_same_when_spilled([&](auto orders) { return orders.distinct_by(visit_of).to_vector(); });
  expect_same_when_spilled([&](auto orders) { return orders.collect(ns::grouping_by(visit_of)); });
}

template <class T>
T round_trip(const T& value) {
  ns::detail::bytes out;
  ns::detail::put(out, value);
  std::span<const std::byte> in = out;
  T back = ns::detail::take<T>(in);
  EXPECT_TRUE(in.empty());
  return back;
}

TEST(spilled_aggregates, may_have_bit_fields_constants_and_no_default) {
  struct id {
    explicit id(int number) : value(number) {}
    int value;
  };
  struct odd {
    id number;
    const string name;
    int flags : 3;
  };
  const odd back = round_trip(odd{id(7), "seven", -2});
  EXPECT_EQ(std::tuple(back.number.value, back.name, int{back.flags}), std::tuple(7, "seven", -2));
  struct with_array {
    const int number;
    char code[4];
    string name;
  };
  const with_array other = round_trip(with_array{7, "abc", "seven"});
  EXPECT_EQ(std::tuple(other.number, string(other.code), other.name), std::tuple(7, "abc", "seven"));
}

TEST(spilled_aggregates, are_weighed_by_what_they_own) {
  struct boxed {
    line_item item;
    std::unique_ptr<string> text;
  };
  const boxed heavy{{string(1000, 'x'), {}}, std::make_unique<string>(2000, 'y')};
  EXPECT_NEAR(ns::detail::heap_bytes(heavy), 3050, 100);
}

struct parsed {
  string text;
  std::string_view word;
  void serialize(auto& archive) { archive(text, word); }
};

TEST(spilled_aggregates, may_hold_views_but_not_into_themselves) {
  const auto sort = [](bool of_itself) {
    const auto parse = [=](int i) {
      parsed made{string(40, 'x') + std::to_string(scrambled(i)), "elsewhere"};
      if (of_itself) made.word = std::string_view(made.text).substr(40);
      return made;
    };
    return ns::range(0, 50'000)
        .on(budgeted("1M", 2))
        .map(parse)
        .sorted_by(&parsed::text)
        .map(&parsed::word)
        .find_first();
  };
  EXPECT_EQ(sort(false), "elsewhere");
  EXPECT_THAT([&] { return sort(true); }, fails_with("parsed` holds a pointer or a view into its own data"));
}

/// Its `serialize` leaves `Forgotten` out.
template <class Forgotten>
class forgetful {
 public:
  forgetful() = default;
  explicit forgetful(Forgotten value) : name_("name"), forgotten_(std::move(value)) {}
  bool operator==(const forgetful&) const = default;
  void serialize(auto& archive) { archive(name_, count_); }

 private:
  string name_;
  int count_ = 0;
  Forgotten forgotten_{};
};
using with_a_cache = forgetful<std::vector<char>>;

}  // namespace

template <>
inline constexpr bool numastream::partial_serialize<with_a_cache> = true;

namespace {

TEST(spilled_classes, lose_no_field_that_serialize_leaves_out) {
  EXPECT_TRUE(round_trip(forgetful<int>(7)) == forgetful<int>(7));
  EXPECT_THAT([] { round_trip(forgetful<string>("lost")); }, fails_with("leaves out the field at byte 36"));
  EXPECT_TRUE(round_trip(with_a_cache({'x', 'y'})) == with_a_cache(std::vector<char>()));
}

}  // namespace
