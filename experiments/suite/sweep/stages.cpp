#include <iterator>

#include "sweep.hpp"

namespace sweep {
namespace {

constexpr auto uneven = [](u64 x) {
  for (int round = x % 1024 == 0 ? 4000 : 0; round > 0; --round) x = mix(x);
  return x;
};
constexpr auto if_odd = [](u64 x) { return x % 2 == 1 ? std::optional(x) : std::nullopt; };
constexpr auto and_its_half = [](u64 x, auto& emit) { emit(x) && emit(x >> 1U); };
constexpr auto up_to_seven = [](u64 x) { return ns::range(0U, x % 8).map([x](u64 i) { return x ^ i; }); };

void race_filters(data<numbers>& random, u64 percent) {
  const auto keeps = keeping(percent);
  const std::string name = "filter " + std::to_string(percent) + "%";
  const auto copied = [&](const numbers& in) {
    numbers out;
    std::ranges::copy_if(in, std::back_inserter(out), keeps);
    return answer_of(out);
  };
  race(name + ".sum", random, JOB(ns::from(in).filter(keeps).collect(wrapping_sum())),
       summed([=](u64 x) { return keeps(x) ? x : 0; }));
  race(name + ".to_vector", random, JOB(answer_of(ns::from(in).filter(keeps).to_vector())), copied);
  race(name + ".to_array", random, JOB(answer_of(ns::from(in).filter(keeps).to_array())), copied);
}

}  // namespace

void race_stages(u64 size) {
  data<numbers> random = random_numbers(size);
  for (const u64 percent : {1U, 50U, 99U}) race_filters(random, percent);
  race("map", random, JOB(ns::from(in).map(halved).collect(wrapping_sum())), summed(halved));
  race("map of uneven cost", random, JOB(ns::from(in).map(uneven).collect(wrapping_sum())), summed(uneven));
  race("map_with", random, JOB(ns::from(in).map_with(u64{3}, std::bit_xor()).collect(wrapping_sum())),
       summed([](u64 x) { return x ^ 3U; }));
  race("peek", random, JOB(ns::from(in).peek(not_zero).collect(wrapping_sum())), summed());
  ns::error_log errors;
  race("try_map", random, JOB(ns::from(in).try_map(halved, errors).collect(wrapping_sum())), summed(halved));
  race("filter_map", random, JOB(ns::from(in).filter_map(if_odd).collect(wrapping_sum())),
       summed([](u64 x) { return x % 2 == 1 ? x : 0; }));
  const auto with_halves = summed([](u64 x) { return x + (x >> 1U); });
  race("map_multi", random, JOB(ns::from(in).map_multi(and_its_half).collect(wrapping_sum())), with_halves);
  race("flat_map of arrays", random,
       JOB(ns::from(in).flat_map([](u64 x) { return std::array{x, x >> 1U}; }).collect(wrapping_sum())), with_halves);
  race("flat_map of streams", random, JOB(ns::from(in).flat_map(up_to_seven).collect(wrapping_sum())),
       summed([](u64 x) {
         u64 total = 0;
         for (u64 i = 0; i < x % 8; ++i) total += x ^ i;
         return total;
       }));
  race("skip.limit", random, JOB(ns::from(in).skip(1).limit(in.size()).collect(wrapping_sum())),
       JOB(summed()(in) - in[0]));
  race("step_by", random, JOB(ns::from(in).step_by(3).collect(wrapping_sum())), [](const numbers& in) {
    u64 total = 0;
    for (std::size_t i = 0; i < in.size(); i += 3) total += in[i];
    return total;
  });
  race("enumerate", random, JOB(ns::from(in).enumerate().map(product).collect(wrapping_sum())),
       summed([i = u64{0}](u64 x) mutable { return i++ * x; }));
  race("reversed", random, JOB(ns::from(in).reversed().collect(wrapping_sum())), summed());

  data<std::vector<record>> wide = records(size);
  const auto is_kept = [](const record& each) { return each.key % 2 == 0; };
  race("filter.to_vector", wide, JOB(ns::from(in).filter(is_kept).to_vector().size()),
       [&](const std::vector<record>& in) {
         std::vector<record> out;
         std::ranges::copy_if(in, std::back_inserter(out), is_kept);
         return out.size();
       });
}

}  // namespace sweep
