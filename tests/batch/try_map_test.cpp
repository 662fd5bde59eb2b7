#include <gmock/gmock.h>

#include <functional>
#include <sstream>
#include <stdexcept>

#include "files/files.hpp"
#include "support/executors.hpp"

namespace {

using testing::ElementsAre;
using testing::Field;
using kind = ns::error_log::kind;
using example = ns::error_log::example;

std::size_t survivors(int count, const std::function<void(int)>& check, ns::error_log& errors,
                      const ns::executor& exec = ns::executor::standard()) {
  return ns::range(0, count).on(exec).try_map([&](int i) { return check(i), i; }, errors).count();
}

TEST(try_map, keeps_exact_counts_and_the_earliest_examples_on_any_workers) {
  const auto check = [](int i) {
    if (i % 1000 == 999) throw std::out_of_range("too large");
    if (i % 100 == 50) throw 42;
  };
  for (const ns::executor& exec : support::executors()) {
    ns::error_log errors(2);
    EXPECT_EQ(survivors(100'000, check, errors, exec), 98'900);
    EXPECT_EQ(errors.count(), 1100);
    EXPECT_EQ((std::ostringstream() << errors).str(),
              "1100 errors\n  1000 x int\n    \"50\"\n    \"150\"\n"
              "  100 x std::out_of_range: too large\n    \"999\"\n    \"1999\"\n");
  }
}

TEST(try_map, messages_that_all_differ_are_joined_and_rare_kinds_stay_apart) {
  const auto check = [](int i) {
    if (i == 4000) throw std::runtime_error("rare fault");
    if (i % 2 == 0) throw std::logic_error("row " + std::to_string(i) + " is short");
    throw std::runtime_error(std::string("unknown name ") + char('a' + i % 26) + char('a' + i / 26 % 26));
  };
  for (const ns::executor& exec : support::executors()) {
    ns::error_log errors;
    survivors(5000, check, errors, exec);
    const std::vector<kind> kinds = errors.kinds();
    ASSERT_THAT(kinds, ElementsAre(Field(&kind::message, "row # is short"), Field(&kind::message, "unknown name ..."),
                                   Field(&kind::message, "rare fault")));
    EXPECT_THAT(kinds, ElementsAre(Field(&kind::count, 2499), Field(&kind::count, 2500), Field(&kind::count, 1)));
    EXPECT_THAT(kinds[1].examples, ElementsAre(Field(&example::element, "1"), Field(&example::element, "3"),
                                               Field(&example::message, "unknown name fa")));
  }
}

TEST(try_map, long_messages_with_nothing_in_common_make_one_kind) {
  ns::error_log errors;
  survivors(1000, [](int i) { throw std::runtime_error(std::string(i + 1, 'x') + std::string(9999, 'y')); }, errors);
  ASSERT_THAT(errors.kinds(), ElementsAre(Field(&kind::count, 1000)));
  EXPECT_EQ(errors.kinds()[0].examples[0].message.size(), ns::error_log::longest_text);
}

TEST(try_map, an_earlier_run_comes_first_in_a_shared_log) {
  ns::error_log errors(1);
  survivors(1000, [](int i) { i == 999 ? throw std::runtime_error("") : void(); }, errors);
  survivors(1000, [](int) { throw std::runtime_error(""); }, errors);
  EXPECT_EQ(errors.kinds()[0].examples[0].element, "999");
  EXPECT_EQ(errors.count(), 1001);
}

TEST(try_map, drops_only_the_faults_of_its_own_callback) {
  ns::error_log errors;
  const auto fail = [](int) { throw std::runtime_error("later"); };
  EXPECT_THROW(ns::range(0, 9).try_map(std::negate(), errors).for_each(fail), std::runtime_error);
  EXPECT_THROW(survivors(9, [](int) { throw std::bad_alloc(); }, errors), std::bad_alloc);
  EXPECT_THROW(survivors(9, [](int) { throw ns::cancelled(); }, errors), ns::cancelled);
  EXPECT_EQ(to_string(errors), "0 errors\n");
}

TEST(replicated, one_node_keeps_the_value_itself) {
  std::vector<int> values{1, 2, 3};
  const int* const data = values.data();
  ns::replicated first(std::move(values), ns::topology::from_synthetic("numa:2 pu:1"));
  const auto moved = std::move(first);
  EXPECT_EQ(moved.local().data(), data);
  EXPECT_EQ(moved.copies(), 1);
}

}  // namespace
