#include <numeric>

#include "sweep.hpp"

namespace sweep {
namespace {

constexpr auto rolled = [](u64 so_far, u64 x) { return (so_far * 31) + x; };
constexpr auto ends_xored = [](const numbers& window) { return window.front() ^ window.back(); };
constexpr auto differences = [](u64& last, u64 x, auto& emit) { emit(x ^ std::exchange(last, x)); };

// After a filter, positions are no longer elements, and these stages must count.
void race_after_filter(data<numbers>& random, u64 percent) {
  const auto keeps = keeping(percent);
  const std::string name = "filter " + std::to_string(percent) + "%";
  const auto kept = [&](const numbers& in) { return ns::from(in).filter(keeps); };
  race(name + ".limit", random, JOB(kept(in).limit(in.size()).collect(wrapping_sum())), [&](const numbers& in) {
    u64 total = 0;
    std::size_t left = in.size();
    for (const u64 x : in) {
      if (!keeps(x)) continue;
      total += x;
      if (--left == 0) break;
    }
    return total;
  });
  race(name + ".skip", random, JOB(kept(in).skip(5).collect(wrapping_sum())),
       summed([=, seen = u64{0}](u64 x) mutable { return keeps(x) && seen++ >= 5 ? x : 0; }));
  race(name + ".step_by", random, JOB(kept(in).step_by(3).collect(wrapping_sum())),
       summed([=, seen = u64{0}](u64 x) mutable { return keeps(x) && seen++ % 3 == 0 ? x : 0; }));
  race(name + ".enumerate", random, JOB(kept(in).enumerate().map(product).collect(wrapping_sum())),
       summed([=, seen = u64{0}](u64 x) mutable { return keeps(x) ? seen++ * x : 0; }));
}

auto windows_loop(std::size_t width, std::size_t stride) {
  return [=](const numbers& in) {
    u64 total = 0;
    for (std::size_t i = 0; i + width <= in.size(); i += stride) total += in[i] ^ in[i + width - 1];
    return total;
  };
}

}  // namespace

void race_stateful_stages(u64 size) {
  data<numbers> random = random_numbers(size / 20 * 20);
  for (const u64 percent : {1U, 50U, 99U}) race_after_filter(random, percent);
  const auto until_zero = [](const numbers& in) {
    u64 total = 0;
    for (auto at = in.begin(); at != in.end() && *at != 0; ++at) total += *at;
    return total;
  };
  race("take_while", random, JOB(ns::from(in).take_while(not_zero).collect(wrapping_sum())), until_zero);
  race("drop_while", random, JOB(ns::from(in).drop_while(std::logical_not()).collect(wrapping_sum())), summed());
  race("scan by std::plus", random, JOB(ns::from(in).scan(u64{0}, std::plus()).collect(wrapping_sum())),
       summed([total = u64{0}](u64 x) mutable { return total += x; }));
  race("scan by a lambda", random, JOB(ns::from(in).scan(u64{0}, rolled).collect(wrapping_sum())),
       summed([total = u64{0}](u64 x) mutable { return total = rolled(total, x); }));
  race("gather", random, JOB(ns::from(in).gather([] { return u64{0}; }, differences).collect(wrapping_sum())),
       summed([last = u64{0}](u64 x) mutable { return x ^ std::exchange(last, x); }));
  for (const std::size_t width : {2U, 20U}) {
    const std::string of = "(" + std::to_string(width) + ")";
    race("window_fixed" + of, random, JOB(ns::from(in).window_fixed(width).map(ends_xored).collect(wrapping_sum())),
         windows_loop(width, width));
    race("window_sliding" + of, random, JOB(ns::from(in).window_sliding(width).map(ends_xored).collect(wrapping_sum())),
         windows_loop(width, 1));
  }
}

}  // namespace sweep
