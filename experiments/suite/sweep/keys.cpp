// What depends on the distribution of keys.
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "sweep.hpp"

namespace sweep {
namespace {

template <class T, class Less>
std::vector<T> sorted_copy(std::vector<T> items, Less less) {
  std::sort(items.begin(), items.end(), less);
  return items;
}

template <class T>
void race_tables(data<std::vector<T>>& keys) {
  race("distinct", keys, JOB(ns::from(in).distinct().count()),
       summed([seen = std::unordered_set<T>()](const T& x) mutable { return seen.insert(x).second; }));
  race("grouping_by", keys, JOB(ns::from(in).collect(ns::grouping_by(std::identity(), ns::counting())).size()),
       summed([counts = std::unordered_map<T, u64>()](const T& x) mutable { return counts[x]++ == 0; }));
}

void race_numbers(data<numbers> keys) {
  const auto less = [](u64 a, u64 b) { return a < b; };
  const job<numbers> sort_loop = JOB(answer_of(sorted_copy(in, less)));
  race("sorted", keys, JOB(answer_of(ns::from(in).sorted().to_vector())), sort_loop);
  race("sorted(less)", keys, JOB(answer_of(ns::from(in).sorted(less).to_vector())), sort_loop);
  race("sorted.limit", keys, JOB(answer_of(ns::from(in).sorted().limit(50).to_vector())), [](const numbers& in) {
    numbers best(50);
    std::partial_sort_copy(in.begin(), in.end(), best.begin(), best.end());
    return answer_of(best);
  });
  race_tables(keys);
}

}  // namespace

void race_keys(u64 size) {
  size = std::min(size, most_objects);
  race_numbers(random_numbers(size));
  race_numbers(numbers_of("ascending", size, std::identity()));
  race_numbers(numbers_of("descending", size, [&](u64 i) { return size - i; }));
  race_numbers(numbers_of("all equal", size, [](u64 /*i*/) { return 7; }));
  race_numbers(numbers_of("high bits", size, [](u64 i) { return mix(i) << 50U; }));
  race_numbers(numbers_of("low bits", size, [](u64 i) { return ~(mix(i) >> 50U); }));
  race_numbers(numbers_of(
      "Zipf", size, [&](u64 i) { return static_cast<u64>(std::pow(size, static_cast<double>(mix(i)) / 0x1p64)); }));

  data<texts> strings = words(size);
  race_tables(strings);
  race("sorted", strings, JOB(ns::from(in).sorted().to_vector()[size / 2].size()),
       JOB(sorted_copy(in, std::less())[size / 2].size()));
  data<std::vector<record>> wide = records(size);
  const auto by_key = [](const record& a, const record& b) { return a.key < b.key; };
  race("sorted_by", wide, JOB(ns::from(in).sorted_by(&record::key).to_vector()[0].key),
       JOB(sorted_copy(in, by_key)[0].key));
}

}  // namespace sweep
