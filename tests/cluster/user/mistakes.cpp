// None of these compiles. Each comment is a part of the message that the next line must get.

#include <list>
#include <numastream/cluster.hpp>

namespace ns = numastream;

class without_hook {
  std::string name_;
};

void mistakes(const ns::cluster& world, std::list<int>& chain) {
  const auto numbers = [&] { return ns::range(0, 9).across(world); };
  const auto as_view = [](int /*x*/) { return std::string_view(); };
  // scan is not supported across ranks, because
  numbers().scan(0.0, std::plus());
  // zip and concat take streams of one process
  ns::concat(numbers(), ns::range(0, 9));
  // an inner stream, so it cannot be across ranks
  ns::range(0, 9).flat_map([&](int /*x*/) { return numbers(); });
  // gather is not supported across ranks, because
  numbers().gather([] { return 0; }, [](int&, int, auto&) {});
  // for_each_ordered is not supported across ranks, because
  numbers().for_each_ordered([](int) {});
  // iteration is not supported across ranks, because
  numbers().begin();
  // ranks cannot share this stream
  ns::from(chain).across(world);
  // ranks cannot share this stream
  ns::range(0, 9).sorted().across(world);
  // may hold a pointer or a view
  numbers().map([](int /*x*/) -> int* { return nullptr; }).find_first();
  // may hold a pointer or a view
  numbers().collect(ns::grouping_by(std::identity(), ns::mapping(as_view, ns::max_by())));
  // cannot be turned into bytes
  numbers().map([](int /*x*/) { return without_hook(); }).find_first();
}
