#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "numastream/numastream.hpp"

// What every source and stage must obey, checked on a small input.
namespace law {

namespace ns = numastream;

struct planted_failure {};

/// Throws at the planted call, counting every callback and every copy or move of an item.
void tick();
extern std::atomic<int> live_items;

/// An element with no default constructor and no assignment, whose constructors may throw.
class item {
 public:
  item(int number) : number_((tick(), number)) { ++live_items; }
  item(const item& other) : item(other.number()) {}
  item& operator=(const item&) = delete;
  ~item() {
    EXPECT_GE(number_, 0) << "destroyed twice";
    static_cast<volatile int&>(number_) = -1;
    --live_items;
  }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

inline std::string show(std::integral auto number) { return std::to_string(number); }
inline std::string show(const item& value) { return show(value.number()); }
template <class A, class B>
std::string show(const std::pair<A, B>& both) {
  return show(both.first) + ':' + show(both.second);
}
std::string show(const std::ranges::range auto& items) {
  std::string text;
  for (const auto& each : items) text += show(each);
  return text;
}

/// Fails the test if `callback` has seen this item before in the same run.
int once(const char* callback, const item& seen);

/// The items 0 to 5, from a callback.
inline auto items() {
  return ns::range(0, 6).map([](int number) { return item(once("source", number)); });
}

/// A pipeline with its type erased, so that the checks are compiled once.
struct subject {
  virtual ~subject() = default;
  virtual ns::detail::extent open(const ns::detail::run& owner) = 0;
  virtual bool push(const ns::detail::block& at, const std::function<bool(std::string)>& sink) = 0;
};

void check(const std::function<std::unique_ptr<subject>()>& make, const std::string& expected);

/// `make()` builds the stream, and `expected` is its elements, each followed by a space.
template <class Make>
void holds(Make make, const std::string& expected) {
  struct typed : subject {
    explicit typed(Make& make) : stream(make()), node(ns::detail::stream_access::use(stream)) {}
    ns::detail::extent open(const ns::detail::run& owner) override { return node.open(owner); }
    bool push(const ns::detail::block& at, const std::function<bool(std::string)>& sink) override {
      return ns::detail::push_block(node, at, [&](auto&& value) { return sink(show(value)); });
    }
    decltype(std::declval<Make&>()()) stream;
    decltype(ns::detail::stream_access::use(stream)) node;
  };
  check([&] { return std::make_unique<typed>(make); }, expected);
}

}  // namespace law
