#include <cmath>
#include <numeric>

#include "sweep.hpp"

namespace sweep {
namespace {

void race_integers(u64 size) {
  data<numbers> random = random_numbers(size);
  race("count", random, JOB(ns::from(in).filter(not_zero).count()), summed(not_zero));
  race("reduce", random, JOB(ns::from(in).reduce(u64{0}, std::plus())), summed());
  race("reduce with combine", random, JOB(ns::from(in).reduce(u64{0}, std::plus(), std::plus())), summed());
  race("max", random, JOB(*ns::from(in).max()), JOB(std::ranges::max(in)));
  race("min_by", random, JOB(*ns::from(in).min_by(halved)), JOB(std::ranges::min(in, {}, halved)));
  const auto is_zero = std::logical_not();
  race("all_match", random, JOB(ns::from(in).all_match(not_zero)), JOB(std::ranges::all_of(in, not_zero)));
  race("find_first", random, JOB(ns::from(in).filter(is_zero).find_first().has_value()),
       JOB(std::ranges::any_of(in, is_zero)));
  data<numbers> summable = numbers_of("random, of 32 bits", size, [](u64 i) { return mix(i) >> 32U; });
  race(
      "statistics", summable,
      [](const numbers& in) {
        const auto all = ns::from(in).statistics();
        return all.sum() + *all.min() + *all.max();
      },
      [](const numbers& in) {
        u64 total = 0;
        u64 least = UINT64_MAX;
        u64 greatest = 0;
        for (const u64 x : in) total += x, least = std::min(least, x), greatest = std::max(greatest, x);
        return total + least + greatest;
      });
  const auto transformed = [](const numbers& in) {
    numbers out(in.size());
    std::ranges::transform(in, out.begin(), halved);
    return answer_of(out);
  };
  race("to_vector", random, JOB(answer_of(ns::from(in).map(halved).to_vector())), transformed);
  race("to_array", random, JOB(answer_of(ns::from(in).map(halved).to_array())), transformed);

  race(
      "for_each_ordered", random,
      [](const numbers& in) {
        u64 total = 0;
        ns::from(in).map(halved).for_each_ordered([&](u64 x) { total += x; });
        return total;
      },
      summed(halved));
  race(
      "for loop", random,
      [](const numbers& in) {
        u64 total = 0;
        for (const u64 x : ns::from(in).map(halved)) total += x;
        return total;
      },
      summed(halved));
  numbers cells;
  const auto mark = [](u64& x) { x |= 1U; };
  race("for_each", random, JOB(cells.resize(in.size()), ns::from(cells).for_each(mark), cells.back()),
       JOB(std::ranges::for_each(cells, mark), in.empty() ? 0 : cells.back()));
}

// Whole numbers, so that every order of addition gives the same sum.
void race_doubles(u64 size) {
  using doubles = std::vector<double>;
  data<doubles> whole{"doubles", size, [](u64 count) {
                        doubles items(count);
                        for (u64 i = 0; i < count; ++i) items[i] = static_cast<double>(mix(i) % 1000);
                        return items;
                      }};
  const auto sum = [](const doubles& in) { return std::accumulate(in.begin(), in.end(), 0.0); };
  race("sum", whole, JOB(std::llround(ns::from(in).sum())), JOB(std::llround(sum(in))));
  race("average", whole, JOB(std::llround(*ns::from(in).average())),
       JOB(std::llround(sum(in) / static_cast<double>(in.size()))));
  race("max", whole, JOB(std::llround(*ns::from(in).max())), JOB(std::llround(std::ranges::max(in))));
}

}  // namespace

void race_terminals(u64 size) {
  race_integers(size);
  race_doubles(size);
  data<texts> strings = words(size);
  race("to_vector", strings, JOB(ns::from(in).to_vector().size()), JOB(texts(in).size()));
  race("max", strings, JOB(ns::from(in).max()->size()), JOB(std::ranges::max_element(in)->size()));
  data<std::vector<record>> wide = records(size);
  race("max_by", wide, JOB(ns::from(in).max_by(&record::key)->key),
       JOB(std::ranges::max_element(in, {}, &record::key)->key));
}

}  // namespace sweep
