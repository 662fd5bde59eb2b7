#include "stages/law.hpp"

#include <forward_list>
#include <sstream>

namespace {

namespace ns = numastream;
using law::item;
using law::items;
using law::once;

#define LAW(name, pipeline, expected)              \
  TEST(law, name) {                                \
    law::holds([] { return pipeline; }, expected); \
  }

// The same items, but no longer indexed.
auto sifted() {
  return items().filter([](const item& x) { return once("sift", x) >= 0; });
}

auto below(int bound) {
  return [bound](const item& x) { return once("below", x) < bound; };
}
constexpr auto plus_one = [](const item& x) { return item(once("plus_one", x) + 1); };
constexpr auto modulo_3 = [](const item& x) { return law::tick(), x.number() % 3; };
constexpr auto text_modulo_3 = [](const item& x) { return std::to_string(modulo_3(x)); };
constexpr auto modulo_3_less = [](const item& a, const item& b) { return modulo_3(a) < modulo_3(b); };
constexpr auto copies = [](const item& x) { return std::vector<item>(once("copies", x) % 3, x); };
constexpr auto listed = [](const item& x) { return std::forward_list<item>(once("listed", x) % 3, x); };
constexpr auto counted = [](int x) { return ns::range(0, once("counted", x) % 3); };
constexpr auto gated = [](const item& x) { return ns::iota(once("gated", x)).distinct().limit(x.number() % 3); };
constexpr auto if_odd = [](const item& x) { return once("if_odd", x) % 2 == 1 ? std::optional(x) : std::nullopt; };
constexpr auto add_state = [](int& state, const item& x) { return item(state + once("add_state", x)); };
constexpr auto running = [](int sum, const item& x) { return sum + once("running", x); };
constexpr auto emit_copies = [](const item& x, auto& emit) {
  for (const item& each : copies(x)) emit(each);
};

constexpr auto nan_or_parity = [](const item& x) {
  struct key {
    std::vector<double> parts;
  };
  return key{{modulo_3(x) == 0 ? NAN : x.number() % 2 * 1.0}};
};
const std::vector<std::vector<int>> nested{{1, 2}, {}, {3}};

struct doubled_in_batches {
  int operator()(const item& x) const { return 2 * once("doubled", x); }
  void batch(std::span<const item> in, std::span<int> out) const { std::ranges::transform(in, out.begin(), *this); }
};

// Sums pairs, stops at 4, and emits what is left.
auto pair_sums() {
  const auto integrate = [](int& sum, const item& x, auto& emit) {
    sum += once("integrate", x);
    if (x.number() % 2 == 1) emit(std::exchange(sum, 0));
    return x.number() < 4;
  };
  return ns::make_gatherer([] { return 0; }, integrate, [](int sum, auto& emit) { emit(sum); });
}

struct countdown {
  using value_type = item;
  int from;
  int to;
  std::optional<countdown> try_split() {
    if (from - to < 3) return std::nullopt;
    from -= 2;
    return countdown{from + 2, from};
  }
  bool try_advance(auto&& action) {
    if (from == to) return false;
    action(item(from--));
    return true;
  }
  [[nodiscard]] std::size_t estimate_size() const { return from - to; }
};

auto words() {
  static std::istringstream text;
  text = std::istringstream("4 5 6");
  return ns::from(std::views::istream<int>(text));
}

LAW(range, ns::range(-1, 3), "-1 0 1 2 ")
LAW(range_closed, ns::range_closed(1, 3), "1 2 3 ")
LAW(iota, ns::iota(7).limit(3), "7 8 9 ")
LAW(of, ns::of(item(1), item(2)), "1 2 ")
LAW(empty, ns::empty<item>(), "")
LAW(vector, (ns::from(std::vector<item>{1, 2, 3})), "1 2 3 ")
LAW(list, (ns::from(std::forward_list<item>{1, 2, 3})), "1 2 3 ")
LAW(input_range, words(), "4 5 6 ")
LAW(spliterator, ns::from(countdown{6, 0}), "6 5 4 3 2 1 ")
LAW(iterate, ns::iterate(item(0), plus_one).limit(4), "0 1 2 3 ")
LAW(iterate_while, ns::iterate(item(0), below(4), plus_one), "0 1 2 3 ")
LAW(generate, ns::generate([] { return item(8); }).limit(3), "8 8 8 ")
LAW(generate_mutable, ns::generate([next = 0]() mutable { return item(next++); }).limit(3), "0 1 2 ")
LAW(concat, ns::concat(ns::range(7, 9), items()), "7 8 0 1 2 3 4 5 ")
LAW(concat_sequenced, ns::concat(sifted().limit(2), words().skip(1), ns::of(9)), "0 1 5 6 9 ")
LAW(zip, ns::zip(items(), ns::range(5, 8)), "0:5 1:6 2:7 ")
LAW(rows, ns::rows(std::vector<item>{1, 2, 3, 4, 5, 6}, 2), "12 34 56 ")

LAW(filter, items().filter(below(3)), "0 1 2 ")
LAW(map, items().map(plus_one), "1 2 3 4 5 6 ")
LAW(map_batch, items().map(doubled_in_batches()), "0 2 4 6 8 10 ")
LAW(map_with, items().map_with(3, add_state), "3 4 5 6 7 8 ")
LAW(map_multi, items().map_multi(emit_copies), "1 2 2 4 5 5 ")
LAW(filter_map, items().filter_map(if_odd), "1 3 5 ")
LAW(flat_map, items().flat_map(copies), "1 2 2 4 5 5 ")
LAW(flat_map_list, items().flat_map(listed), "1 2 2 4 5 5 ")
LAW(flat_map_stream, ns::range(0, 6).flat_map(counted), "0 0 1 0 0 1 ")
LAW(flat_map_member, ns::from(nested).flat_map(std::identity()), "1 2 3 ")
LAW(flat_map_parallel, ns::range(0, 6).flat_map_parallel(counted), "0 0 1 0 0 1 ")
LAW(flat_map_parallel_owned, items().flat_map_parallel(copies), "1 2 2 4 5 5 ")
LAW(flat_map_gated, items().flat_map(gated), "1 2 3 4 5 6 ")
LAW(peek, items().peek(below(0)), "0 1 2 3 4 5 ")
LAW(limit, items().limit(2), "0 1 ")
LAW(limit_gated, sifted().limit(4), "0 1 2 3 ")
LAW(limit_none, sifted().limit(0), "")
LAW(skip, items().skip(4), "4 5 ")
LAW(skip_gated, sifted().skip(3), "3 4 5 ")
LAW(step_by, items().step_by(4), "0 4 ")
LAW(step_by_gated, sifted().step_by(2), "0 2 4 ")
LAW(take_while, items().take_while(below(3)), "0 1 2 ")
LAW(drop_while, items().drop_while(below(3)), "3 4 5 ")
LAW(drop_while_all, items().drop_while(below(9)), "")
LAW(enumerate, items().skip(4).enumerate(), "0:4 1:5 ")
LAW(enumerate_gated, sifted().skip(3).enumerate(), "0:3 1:4 2:5 ")
LAW(reversed, items().reversed(), "5 4 3 2 1 0 ")
LAW(reversed_barrier, sifted().reversed(), "5 4 3 2 1 0 ")
LAW(distinct, items().map(modulo_3).distinct(), "0 1 2 ")
LAW(distinct_by, items().reversed().distinct_by(modulo_3), "5 4 3 ")
LAW(distinct_by_nested, items().distinct_by(nan_or_parity), "0 1 2 ")
LAW(sorted_by_nested, items().sorted_by(nan_or_parity), "2 4 1 5 0 3 ")
LAW(sorted, items().map(modulo_3).sorted(), "0 0 1 1 2 2 ")
LAW(sorted_comparator, sifted().sorted(modulo_3_less), "0 3 1 4 2 5 ")
LAW(sorted_by, items().sorted_by(modulo_3, ns::descending), "2 5 1 4 0 3 ")
LAW(sorted_by_text, items().sorted_by(text_modulo_3), "0 3 1 4 2 5 ")
LAW(top, items().map(modulo_3).sorted(ns::descending).limit(3), "2 2 1 ")
LAW(scan, items().scan(0, running), "0 1 3 6 10 15 ")
LAW(window_fixed, items().window_fixed(4), "0123 45 ")
LAW(window_sliding, items().window_sliding(4), "0123 1234 2345 ")
LAW(window_sliding_short, sifted().limit(3).window_sliding(4), "012 ")
LAW(gather, items().gather(pair_sums()), "1 5 4 ")

}  // namespace
