"""Compiles mistakes, and checks that the first thing the compiler says names the mistake and the fix."""

import pathlib
import re
import subprocess
import sys
import tempfile

PRELUDE = """
#include <numastream/numastream.hpp>
#include <set>
namespace ns = numastream;
struct point { int x; };
struct sale { std::string shop; double price; };
struct row { std::string_view name; int cents; };
struct by_id { int id; int note; bool operator==(const by_id& other) const { return id == other.id; } };
class closed { std::string own; std::string_view text; public: closed(const std::string&); };
std::vector<point> points;
std::vector<sale> sales;
std::vector<by_id> ids;
std::vector<closed> classes;
std::vector<bool> flags;
std::vector<std::unique_ptr<int>> boxes;
auto numbers() { return ns::range(0, 9); }
inline auto texts() { return numbers().map([](int x) { return std::to_string(x); }); }
using text = const std::string&;
using view = std::string_view;
"""

DEAD_VIEW = "may point into a temporary or a reused buffer.*owns its data.*owning"
LOST_WRITE = "read-only|const-qualified"

# A statement, and what its first diagnostic must say. The first is the control: it must compile silently.
CASES = [
    ("texts().map([](text s) { return sale{s, 0}; }).distinct().sorted().for_each([](auto&& s) { s.price = 1; });", None),
    ("numbers().filter([](int x) { return x > 1; });", "warning.*does nothing until a terminal"),
    ("numbers().map([](std::string s) { return s; }).count();", "cannot be called with the stream's element.*Give it"),
    ("numbers().for_each([](int, int) {});", "cannot be called with the stream's element"),
    ("numbers().map([n = 0](int) mutable { return ++n; }).count();", "cannot be mutable.*map_with"),
    ("ns::from(points).sorted_by(&point::x).for_each([](point& p) { ++p.x; });", "would not update the source"),
    ("ns::from(points).sorted().for_each([](auto& p) { ++p.x; });", LOST_WRITE),
    ("ns::from(points).sorted().for_each_ordered([](auto&& p) { ++p.x; });", LOST_WRITE),
    ("ns::from(flags).for_each([](auto&& x) { x = true; });", LOST_WRITE),
    ("ns::from(flags).enumerate().for_each([](auto p) { p.second = true; });", LOST_WRITE),
    ("for (auto&& x : ns::from(flags)) x = true;", LOST_WRITE),
    ("for (auto& p : ns::from(points).sorted()) ++p.x;", LOST_WRITE),
    ("for (auto [i, p] : ns::from(points).sorted().enumerate()) p.x = i;", LOST_WRITE),
    ("ns::from(points).enumerate().sorted().for_each([](auto p) { ++p.second.x; });", LOST_WRITE),
    ("ns::from(points).sorted().map([](auto& p) -> int& { return p.x; }).for_each([](auto& x) { ++x; });", LOST_WRITE),
    ("ns::generate([p = point()]() mutable { return &p; }).find_first();", DEAD_VIEW),
    ("numbers().map([](int) { return std::make_shared<sale>(); }).distinct_by([](auto s) { return row{s->shop, 0}; });",
     DEAD_VIEW),
    ('ns::lines("f").map([](view line) { return row{line, 0}; }).to_vector();', DEAD_VIEW),
    ('ns::lines("f").sorted().collect(ns::to<std::vector<view>>());', DEAD_VIEW),
    ('ns::lines("f").collect([] { return view(); }, [](auto& a, auto b) { a = b; }, [](auto&, auto) {});', DEAD_VIEW),
    ('ns::lines("f").gather([] { return view(); }, [](auto&, auto, auto&) {}).count();', DEAD_VIEW),
    ('ns::lines("f").map_with(view(), [](view& last, view line) { return (last = line).size(); }).sum();', DEAD_VIEW),
    ("texts().map([](text s) { return view(s); }).collect(ns::to<std::set<view>>());", DEAD_VIEW),
    ("texts().map([](text s) { return std::vector<view>{s}; }).to_vector();", DEAD_VIEW),
    ("texts().map([](text s) { return row{s, 0}; }).sorted_by(&row::name).count();", DEAD_VIEW),
    ("texts().map([](text s) { return s.c_str(); }).find_first();", DEAD_VIEW),
    ("texts().map([](text s) { return closed(s); }).window_fixed(2).count();", DEAD_VIEW),
    ("texts().distinct_by([](text s) { return std::span(s); }).count();", DEAD_VIEW),
    ("texts().collect(ns::collecting_and_then(ns::to<std::vector>(), [](auto&& all) { return view(all[0]); }));",
     DEAD_VIEW),
    ("numbers().map([](const auto& x) { return &x; }).to_vector();", DEAD_VIEW),
    ("numbers().map_multi<row>([](int x, auto& emit) { emit(row{std::to_string(x), x}); }).to_vector();", DEAD_VIEW),
    ("(void)ns::from(sales).map(&sale::shop).reduce(view(), [](view a, view b) { return std::string(a) += b; });",
     DEAD_VIEW),
    ("ns::from(sales).reduce(0, [](auto& total, const sale& s) { total += s.price; }, std::plus());", "Start from 0.0"),
    ("texts().reduce(0, [](auto& total, text s) { total += std::stod(s); }, std::plus());", "Start from 0.0"),
    ("numbers().map([](int) {}).count();", "must return a value.*for_each"),
    ("numbers().filter([](int x) { return point{x}; }).count();", "must return bool"),
    ("numbers().flat_map([](int x) { return x; }).count();", "must return a range or a stream.*Use map"),
    ("numbers().reduce(0, [](int x) { return x; });", "must take two parameters"),
    ("numbers().sorted([](int a, int b) { return a - b; }).count();", "return bool.*sorted_by"),
    ("ns::from(classes).sorted().count();", "no operator<.*sorted_by"),
    ("ns::from(classes).max();", "no operator<.*min_by"),
    ("ns::from(classes).distinct().count();", "private fields.*specialisation of std::hash"),
    ("ns::from(ids).collect(ns::grouping_by(std::identity{}));", "operator== of its own.*std::hash"),
    ("ns::from(points).sum();", "only numbers.*Map the elements"),
    ("ns::from(boxes).to_vector();", "cannot be copied.*std::move"),
    ("ns::zip(numbers().filter([](int x) { return x > 1; }), numbers()).count();", r"zip needs.*to_array\(\)"),
]

COMPILE = [*sys.argv[1:], "-std=c++20"]
folder = tempfile.TemporaryDirectory()
prelude = pathlib.Path(folder.name, "prelude.hpp")
prelude.write_text(PRELUDE)
# Both compilers look for this precompiled form beside a header that -include names.
subprocess.run([*COMPILE, "-xc++-header", prelude, "-o", f"{prelude}.gch"], check=True)


def first_diagnostic(statement):
    command = [*COMPILE, "-include", prelude, "-fsyntax-only", "-Wfatal-errors", "-xc++", "-"]
    source = "void job() { " + statement + " }"
    messages = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr
    return next((line for line in messages.splitlines() if re.search(r"\b(error|warning): ", line)), None)


failures = 0
for statement, expected in CASES:
    found = first_diagnostic(statement)
    if found is not None if expected is None else not re.search(expected, found or ""):
        failures += 1
        print(f"{statement}\n  expected: {expected}\n  found:    {found}")
print(f"{len(CASES) - failures} of {len(CASES)} diagnostics are right")
sys.exit(failures > 0)
