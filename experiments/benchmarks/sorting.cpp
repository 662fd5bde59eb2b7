// Sorts and top-k selections on many spreads of keys, each beside std::stable_sort or std::partial_sort_copy.
// The last argument, if it is a number, is the number of elements.

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <memory>
#include <numastream/numastream.hpp>
#include <string>
#include <vector>

#include "contest.hpp"
#include "inputs.hpp"

namespace {

namespace ns = numastream;
using u64 = std::uint64_t;

struct spread {
  const char* name;
  u64 (*key)(u64 position);
};

constexpr std::array spreads{
    spread{"random", [](u64 i) { return mix(i) >> 12U; }},
    spread{"sorted", [](u64 i) { return i; }},
    spread{"reversed", [](u64 i) { return (u64{1} << 40U) - i; }},
    spread{"equal", [](u64) { return u64{0}; }},
    spread{"nearly_sorted", [](u64 i) { return i % 100 == 0 ? mix(i) % (i + 1) : i; }},
    spread{"zipf", [](u64 i) { return mix(static_cast<u64>(std::exp2(mix(i) % 20'000 / 1000.0))) >> 12U; }},
    spread{"magnitudes", [](u64 i) { return mix(i) >> (12 + (mix(~i) % 52)); }},
};

struct record {
  u64 key;
  std::array<u64, 7> rest;
  bool operator==(const record&) const = default;
};

/// `sort` adds the sorting stage to a stream, and `less` is the same order for the standard library.
template <class Make, class Sort, class Less>
void enter_sorts(contest& entrants, const std::string& type, std::size_t size, Make make, Sort sort, Less less) {
  using item = decltype(make(0));
  for (const spread& keys : spreads) {
    const auto in = std::make_shared<std::vector<item>>(ns::range(0U, size).map(keys.key).map(make).to_vector());
    const auto race = [&](const std::string& job, auto ours, auto standard) {
      const std::string name = type + '/' + keys.name + '/' + job;
      const item expected = standard();
      entrants.enter(name, ours, expected);
      entrants.enter(name + "/std", standard, expected);
      entrants.compare(name, name + "/std");
    };
    race(
        "sort", [=] { return item(sort(ns::from(*in)).to_vector()[size / 2]); },
        [=] {
          std::vector<item> copy = *in;
          std::stable_sort(copy.begin(), copy.end(), less);
          return copy[size / 2];
        });
    for (const std::size_t count : {std::size_t{10}, 1 + (size / 100)}) {
      race(
          "top_" + std::to_string(count), [=] { return item(sort(ns::from(*in)).limit(count).to_vector().back()); },
          [=] {
            std::vector<item> best(count);
            return *--std::partial_sort_copy(in->begin(), in->end(), best.begin(), best.end(), less);
          });
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t size = std::isdigit(*argv[argc - 1]) != 0 && argc > 1 ? std::stoul(argv[--argc]) : 100'000;
  const auto plainly = [](auto stream) { return stream.sorted(); };
  const auto by_key = [](const record& a, const record& b) { return a.key < b.key; };
  const auto by_comparator = [](u64 a, u64 b) { return a < b; };
  const auto itself = [](u64 key) { return key; };
  contest entrants;
  enter_sorts(entrants, "uint64", size, itself, plainly, std::less());
  enter_sorts(
      entrants, "double", size, [](u64 key) { return static_cast<double>(key) - 0x1p50; }, plainly, std::less());
  enter_sorts(
      entrants, "string", size, [](u64 key) { return std::to_string(key + 1'000'000'000'000'000'000); }, plainly,
      std::less());
  enter_sorts(
      entrants, "record", size, [](u64 key) { return record{key, {}}; },
      [](auto stream) { return stream.sorted_by(&record::key); }, by_key);
  enter_sorts(
      entrants, "comparator", size, itself, [&](auto stream) { return stream.sorted(by_comparator); }, by_comparator);
  return entrants.run(argc, argv);
}
