// The suite's jobs, as a user would write them.
#include <numastream/numastream.hpp>

#include "jobs.hpp"

namespace {

namespace ns = numastream;
using namespace suite;

constexpr auto is_even = [](u64 x) { return x % 2 == 0; };

u64 squares(const numbers& in) {
  return ns::from(in).filter(is_even).map([](u64 x) { return x * x; }).sum();
}

u64 count_keys(const numbers& in) {
  const auto counts = ns::from(in).collect(ns::grouping_by(std::identity(), ns::counting()));
  return answer_of_groups(counts.size(), counts.at(in[0]));
}

template <class Input, class Pipeline>
void enter_both_ways(const std::string& name, Input input, Pipeline pipeline) {
  enter(name.c_str(), input, [=](const auto& in) { return answer_of(pipeline(in).to_array()); });
  enter((name + "/to_vector").c_str(), input, [=](const auto& in) { return answer_of(pipeline(in).to_vector()); });
}

}  // namespace

int main(int argc, char** argv) {
  enter("sha256", counting_from_one, [](const numbers& in) {
    return ns::from(in)
        .map(ns::sha256)
        .map([](const ns::digest& digest) { return all_bytes_of(digest); })
        .reduce(u64{0}, std::plus());
  });
  enter("squares", small_values(26), squares);
  enter_both_ways("select", small_values(26),
                  [](const numbers& in) { return ns::from(in).filter(is_even).map([](u64 x) { return x * 3; }); });
  enter("cart", small_values(22), [](const numbers& in) {
    return ns::from(in).flat_map([](u64 x) { return ns::from(sixteen).map([x](u64 y) { return x ^ y; }); }).sum();
  });
  enter("first", large_values(26), [](const numbers& in) {
    return *ns::from(in).filter([wanted = in[in.size() / 8]](u64 x) { return x == wanted; }).find_first();
  });
  enter_both_ways("sort", large_values(24), [](const numbers& in) { return ns::from(in).sorted(); });
  enter("top", large_values(24),
        [](const numbers& in) { return answer_of(ns::from(in).sorted().limit(100).to_vector()); });
  enter_both_ways("groceries", transactions, [](const std::vector<transaction>& in) {
    return ns::from(in)
        .filter([](const transaction& t) { return t.type == 0; })
        .sorted_by(&transaction::value, ns::descending)
        .map(&transaction::id);
  });
  enter("group_few", keys(54), count_keys);
  enter("group_many", keys(42), count_keys);
  enter_both_ways("distinct", keys(42), [](const numbers& in) { return ns::from(in).distinct(); });
  // Only for `scripts/benchmark parallelism`.
  enter("prefix_sums", small_values(24),
        [](const numbers& in) { return answer_of(ns::from(in).scan(u64{0}, std::plus()).to_array()); });
  enter("small", small_values(10), [](const numbers& in) {
    u64 total = 0;
    for (int run = 0; run < small_runs; ++run) total += squares(in);
    return total;
  });
  enter("scan", file("scan.nsc"),
        [](const std::string& path) { return ns::from(ns::stored<u64>::open(path)).reduce(u64{0}, std::plus()); });
  return run(argc, argv);
}
