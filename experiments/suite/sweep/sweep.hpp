#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>
#include <numastream/numastream.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../inputs.hpp"

// Each row of the sweep is a pipeline and the obvious one-thread loop, which must give the same answer.
namespace sweep {

namespace ns = numastream;
using namespace suite;
using texts = std::vector<std::string>;

struct record {
  u64 key;
  std::array<u64, 7> payload;
};

/// Strings, records, list nodes and hash tables of more elements would need tens of gigabytes.
inline constexpr u64 most_objects = 10'000'000;

/// An input, which is made when the first row needs it.
template <class Items>
struct data {
  std::string name;
  u64 size;
  std::function<Items(u64 size)> make;
  std::optional<Items> items{};
};

data<numbers> numbers_of(std::string name, u64 size, const std::function<u64(u64)>& element);
data<numbers> random_numbers(u64 size);
data<texts> words(u64 size);
data<std::vector<record>> records(u64 size);

bool is_wanted(const std::string& row);
void time_both(const std::string& row, u64 size, const std::function<u64()>& ours, const std::function<u64()>& loop);

template <class Items>
using job = std::type_identity_t<std::function<u64(const Items&)>>;

template <class Items>
void race(const std::string& name, data<Items>& in, const job<Items>& ours, const job<Items>& loop) {
  const std::string row = name + ", " + in.name;
  if (!is_wanted(row)) return;
  if (!in.items) in.items = in.make(in.size);
  time_both(row, in.size, [&] { return ours(*in.items); }, [&] { return loop(*in.items); });
}

/// The loop that adds up `term(x)`. Each run has its own copy of `term`, which may keep state.
template <std::copy_constructible Term = std::identity>
auto summed(Term term = {}) {
  return [term](const auto& in) {
    Term fresh = term;
    u64 total = 0;
    for (const auto& x : in) total += fresh(x);
    return total;
  };
}

/// The same for a pipeline. The inputs use all 64 bits, so `sum` would throw.
inline auto wrapping_sum() { return ns::reducing(u64{0}, std::plus()); }

inline constexpr auto not_zero = [](u64 x) { return x != 0; };
inline constexpr auto halved = [](u64 x) { return x >> 1U; };
inline constexpr auto product = [](auto pair) -> u64 { return pair.first * pair.second; };

/// Holds for that share of random numbers.
inline auto keeping(u64 percent) {
  return [bound = UINT64_MAX / 100 * percent](u64 x) { return x < bound; };
}

void race_sources(u64 size);
void race_stages(u64 size);
void race_stateful_stages(u64 size);
void race_terminals(u64 size);
void race_collectors(u64 size);
void race_keys(u64 size);

}  // namespace sweep

/// A job's lambda, over the input `in`. The rows would drown in its brackets otherwise.
#define JOB(...) [&](const auto& in) -> suite::u64 { return __VA_ARGS__; }
