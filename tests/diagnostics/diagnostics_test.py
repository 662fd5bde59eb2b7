"""Compiles mistakes, and checks that the first thing the compiler says names the mistake and the fix."""

import pathlib
import re
import subprocess
import sys
import tempfile

PRELUDE = """
#include <numastream/numastream.hpp>
namespace ns = numastream;
struct point { int x; };
struct hashed { int x; };
template <> struct std::hash<hashed> { std::size_t operator()(const hashed&) const; };
std::vector<point> points;
std::vector<hashed> hashes;
std::vector<std::unique_ptr<int>> boxes;
auto numbers() { return ns::range(0, 9); }
"""

# A statement, and what its first diagnostic must say. The first is the control: it must compile silently.
CASES = [
    ("numbers().for_each([](int) {});", None),
    ("numbers().filter([](int x) { return x > 1; });", "warning.*does nothing until a terminal"),
    ("numbers().map([](std::string s) { return s; }).count();", "cannot be called with the stream's element.*Give it"),
    ("numbers().for_each([](int, int) {});", "cannot be called with the stream's element"),
    ("numbers().map([n = 0](int) mutable { return ++n; }).count();", "cannot be mutable.*map_with"),
    ("ns::from(points).sorted_by(&point::x).for_each([](point& p) { ++p.x; });", "would not update the source"),
    ('ns::lines("f").sorted().collect(ns::to<std::vector<std::string_view>>());', "reused buffer.*owning"),
    ('ns::lines("f").collect([] { return std::string_view(); }, [](auto& a, auto b) { a = b; }, [](auto&, auto) {});',
     "reused buffer.*owning"),
    ('ns::lines("f").gather([] { return std::string_view(); }, [](auto&, auto, auto&) {}).count();', "reused buffer"),
    ("numbers().map([](int) {}).count();", "must return a value.*for_each"),
    ("numbers().filter([](int x) { return point{x}; }).count();", "must return bool"),
    ("numbers().flat_map([](int x) { return x; }).count();", "must return a range or a stream.*Use map"),
    ("numbers().reduce(0, [](int x) { return x; });", "must take two parameters"),
    ("numbers().sorted([](int a, int b) { return a - b; }).count();", "return bool.*sorted_by"),
    ("ns::from(points).sorted().count();", "no operator<.*sorted_by"),
    ("ns::from(points).max();", "no operator<.*min_by"),
    ("ns::from(points).distinct().count();", "no std::hash.*Specialise"),
    ("ns::from(hashes).collect(ns::grouping_by(std::identity{}));", "no operator==.*default"),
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
