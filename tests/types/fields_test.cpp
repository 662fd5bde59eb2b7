#include "numastream/detail/types/fields.hpp"

#include <gmock/gmock.h>

#include <any>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace {

using numastream::detail::field_names;
using numastream::detail::field_types;
using numastream::detail::has_addressable_fields;
using numastream::detail::has_fields;
using numastream::detail::type_list;
using numastream::detail::with_fields;
using testing::ElementsAre;

template <class T, class... Fields>
constexpr bool has_exactly = std::same_as<field_types<T>, type_list<Fields...>>;

struct empty {};
struct point {
  int x;
  float y;
};
struct no_default {
  explicit no_default(int number) : value(number) {}
  int value;
};
struct greedy {
  greedy() = default;
  template <class T>
  greedy(const T& /*anything*/) {}
};
template <class First, class Second>
struct two {
  First first;
  Second second;
};

template <class... Fields>
constexpr bool found_anywhere =
    ((has_exactly<two<Fields, int>, Fields, int> && has_exactly<two<int, Fields>, int, Fields>) && ...);

static_assert(has_exactly<empty> && has_exactly<point, int, float>);
static_assert(found_anywhere<empty, point, point[3], char[4096], int[2][3], std::array<point, 2>, const std::string>);
static_assert(found_anywhere<std::optional<point>, std::optional<int>, std::variant<int, std::string>, std::any>);
static_assert(found_anywhere<std::unique_ptr<int>, std::function<int()>, std::map<int, point>, std::atomic<int>>);
static_assert(found_anywhere<std::chrono::sys_days, std::chrono::year_month_day, std::string_view, const char*>);
static_assert(found_anywhere<no_default, std::optional<no_default>, std::pair<int, std::string>, const int&>);
static_assert(has_exactly<two<greedy, int>, greedy, int>);

struct with_defaults {
  no_default id{1};
  std::string name = "none";
};
struct one_without_default {
  no_default id;
};
static_assert(has_exactly<with_defaults, no_default, std::string> && has_exactly<one_without_default, no_default>);

// A structured binding of any of these would not compile.
struct derived : point {
  int z;
};
struct with_anonymous_union {
  int tag;
  union {
    int whole;
    float real;
  };
};
struct too_many {
  int a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, b0, b1, b2, b3, b4, b5, b6, b7, b8, b9, c0, c1, c2, c3, c4, c5, c6, c7,
      c8, c9, d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, e0, e1, e2, e3, e4, e5, e6, e7, e8, e9, f0, f1, f2, f3, f4, f5,
      f6, f7, f8, f9, g0, g1, g2, g3, g4, g5, g6, g7, g8, g9, h0, h1, h2, h3, h4, h5, h6, h7, h8, h9, i0, i1, i2, i3,
      i4, i5, i6, i7, i8, i9, j0, j1, j2, j3, j4, j5, j6, j7, j8, j9, last;
};
struct array_without_default {
  no_default ids[2];
};
static_assert(!has_fields<derived> && !has_fields<with_anonymous_union> && !has_fields<too_many>);
static_assert(!has_fields<no_default> && !has_fields<two<no_default, int[2]>> && !has_fields<std::array<int, 2>>);
static_assert(!has_fields<array_without_default> && !has_fields<int>);

struct bits {
  unsigned low : 3;
  unsigned : 2;
  int high : 9;
};
struct [[gnu::packed]] packed {
  char tag;
  int value;
};
static_assert(has_exactly<bits, unsigned, int> && has_exactly<packed, char, int>);
static_assert(has_addressable_fields<point> && !has_addressable_fields<bits> && !has_addressable_fields<packed>);

TEST(fields, have_values) {
  const auto sum = [](const auto&... fields) { return (fields + ...); };
  EXPECT_EQ(with_fields(point{1, 2.5}, sum), 3.5);
  EXPECT_EQ(with_fields(bits{5, -2}, sum), 3U);
}

TEST(fields, have_names) {
  struct local {
    std::string customer_name;
    char code2[3];
    point where;
  };
  EXPECT_THAT(field_names<local>, ElementsAre("customer_name", "code2", "where"));
  EXPECT_THAT((field_names<two<point, no_default>>), ElementsAre("first", "second"));
}

}  // namespace
