#include "numastream/detail/types/borrowing.hpp"

#include <any>
#include <atomic>
#include <bitset>
#include <chrono>
#include <complex>
#include <filesystem>
#include <functional>
#include <map>
#include <queue>
#include <random>
#include <ranges>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

#include "support/expected.hpp"

namespace {

using numastream::detail::may_point_into;
using numastream::detail::self_contained;
using numastream::detail::shows_a_view;
using std::string;
using std::string_view;
using std::vector;

template <class Field>
struct open {
  int number;
  Field field;
};
template <class Field>
struct derived : open<Field> {
  int more;
};
template <class Field>
class closed {
 public:
  explicit closed(Field field) : field_(std::move(field)) {}

 private:
  Field field_;
};
template <class Label>
struct tree {
  vector<tree> children;
  std::unique_ptr<tree> next;
  Label label;
};
struct handle;

template <class... Ts>
constexpr bool all_own = (self_contained<Ts> && ...);
template <class... Ts>
constexpr bool none_owns = (!self_contained<Ts> && ...);

static_assert(all_own<open<string>, open<char[4096]>, derived<vector<string>>, tree<string>, closed<double>>);
static_assert(all_own<support::expected<string, int>, support::expected<open<string>, std::errc>, std::monostate>);
static_assert(all_own<std::chrono::system_clock::time_point, std::chrono::year_month_day, std::complex<double>>);
static_assert(all_own<std::mt19937, std::bitset<200>, std::regex, std::ostringstream, std::filesystem::path>);
static_assert(all_own<std::priority_queue<string>, std::exception_ptr, std::runtime_error, std::error_code>);
static_assert(all_own<std::unique_ptr<handle, void (*)(handle*)>, std::shared_ptr<const string>>);

static_assert(none_owns<open<string_view>, open<open<const char*>>, derived<string_view>, tree<const char*>>);
static_assert(none_owns<open<const int&>, derived<const int&>, closed<string_view>, closed<string>, std::span<int>>);
static_assert(none_owns<vector<string_view>, std::queue<string_view>, support::expected<int, string_view>>);
static_assert(none_owns<std::function<void()>, std::any, std::smatch, std::ranges::subrange<const char*>>);

static_assert(shows_a_view<derived<int*>> && !shows_a_view<open<closed<string>>>);

// A view can point only to what its owner holds.
static_assert(may_point_into<open<string_view>, string> && may_point_into<const char*, open<char[4]>>);
static_assert(may_point_into<std::span<const int>, open<vector<int>>> && may_point_into<const int*, closed<string>>);
static_assert(may_point_into<std::span<const std::byte>, open<int>> && may_point_into<string::iterator, string>);
static_assert(!may_point_into<const open<int>*, string> && !may_point_into<std::map<int, int>::iterator, string>);
static_assert(!may_point_into<open<string_view>, open<int>> && !may_point_into<string_view, open<string_view>>);

// A class that does not show its fields may point into anything but numbers and its own kind.
static_assert(may_point_into<closed<string>, string> && may_point_into<closed<string>, open<int>>);
static_assert(!may_point_into<closed<string>, std::pair<int, std::optional<closed<string>>>>);
static_assert(!may_point_into<closed<string>, vector<closed<string>>>);

}  // namespace
