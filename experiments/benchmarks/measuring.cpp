// What a locality report costs a sum that is bound by memory.
#include <cstdint>
#include <numastream/numastream.hpp>
#include <string>

#include "contest.hpp"

namespace {

namespace ns = numastream;

template <class Values>
void enter(contest& all, const std::string& name, const Values& values) {
  const std::uint64_t total = values.size() * (values.size() - 1) / 2;
  all.enter(name + "/plain", [&] { return ns::from(values).sum(); }, total);
  all.enter(
      name + "/measured",
      [&] {
        ns::locality_report report;
        return ns::from(values).measure(report).sum();
      },
      total);
  all.compare(name + "/measured", name + "/plain");
}

}  // namespace

int main(int argc, char** argv) {
  const auto numbers = [] { return ns::range(0, std::uint64_t{1} << 26U); };
  const ns::placed_array<std::uint64_t> placed = numbers().to_array();
  const std::vector<std::uint64_t> small_pages(placed.begin(), placed.end());
  contest all;
  enter(all, "placed_array", placed);
  enter(all, "vector", small_pages);
  return all.run(argc, argv);
}
