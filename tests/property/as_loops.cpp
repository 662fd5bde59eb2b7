#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "property/program.hpp"

namespace property {
namespace {

numbers add_stage(const numbers& in, const std::string& name, number n) {
  numbers out;
  const auto size = static_cast<number>(in.size());
  const auto window = [&](number first) {
    return digest({in.begin() + first, in.begin() + std::min(first + n, size)});
  };
  const auto append_range = [&](number first, number last) {
    for (; first < last; ++first) out.push_back(first);
  };
  if (name == "records") {
    std::map<std::pair<number, number>, number> firsts;  // A remainder of 0 stands for NaN, which comes last.
    for (const number x : in) firsts.emplace(std::pair(x % n == 0 ? n : x % n, x / 50), x);
    for (const auto& [key, x] : firsts) out.push_back(x);
    return out;
  }
  std::set<number> seen;
  if (name == "prepend") append_range(0, n);
  for (number i = 0; i < size; ++i) {
    const number x = in[i];
    if ((name == "take_while" && x % (30 * n) == 0) || (name == "limit" && i == n)) break;
    if ((name == "filter" && x % (n + 1) == 0) || (name == "skip" && i < n) || (name == "step_by" && i % n != 0) ||
        (name == "drop_while" && out.empty() && x % (3 * n) != 0) || (name == "distinct" && !seen.insert(x).second)) {
      continue;
    }
    if (name == "map") {
      out.push_back(scramble(x));
    } else if (name == "flat_map" || name == "flat_map_stateful" || name == "flat_map_parallel") {
      append_range(x - (x % 3), x);
    } else if (name == "flat_map_gated") {
      seen.clear();
      for (number y = x; std::ssize(seen) < x % 3; ++y) {
        if (seen.insert(scramble(y)).second) out.push_back(scramble(y));
      }
    } else if (name == "map_multi") {
      if (x % 2 == 1) out.insert(out.end(), {x, x / 2});
    } else if (name == "enumerate") {
      out.push_back(digest({i, x}));
    } else if (name == "widen") {
      out.push_back(widen(i, x, n));
    } else if (name == "scan") {
      out.push_back(digest({out.empty() ? n : out.back(), x}));
    } else if (name == "window_fixed") {
      if (i % n == 0) out.push_back(window(i));
    } else if (name == "window_sliding") {
      if (i == 0 || i + n <= size) out.push_back(window(i));
    } else {
      out.push_back(x);
    }
  }
  if (name == "append") append_range(0, n);
  if (name == "reversed") std::ranges::reverse(out);
  if (name == "sorted_by") std::ranges::stable_sort(out, {}, [n](number x) { return n % 2 == 0 ? -(x % n) : x % n; });
  return out;
}

numbers finish(const numbers& in, const std::string& name, number n) {
  const auto listed = [&](numbers::const_iterator found) { return found == in.end() ? numbers{} : numbers{*found}; };
  if (name == "find_first") return listed(std::ranges::find_if(in, [](number x) { return x % 2 != 0; }));
  if (name == "max_by") return listed(std::ranges::max_element(in, {}, [n](number x) { return x % n; }));
  if (name == "reduce") return in.empty() ? in : numbers{in.back()};
  if (name == "statistics") {
    if (in.empty()) return {0, 0, -1, -1};
    return {std::ssize(in), std::reduce(in.begin(), in.end()), std::ranges::min(in), std::ranges::max(in)};
  }
  if (name != "group") return in;
  std::map<number, numbers> groups;
  for (const number x : in) groups[x % n].push_back(x);
  numbers out;
  for (const number x : in) {
    if (const auto group = groups.extract(x % n)) out.insert(out.end(), {group.key(), digest(group.mapped())});
  }
  return out;
}

}  // namespace

numbers run_as_loops(const program& text) {
  numbers values(text.source.argument);
  std::iota(values.begin(), values.end(), 0);
  std::ranges::transform(values, values.begin(), scramble);
  for (const step& stage : text.stages) values = add_stage(values, stage.name, stage.argument);
  return finish(values, text.terminal.name, text.terminal.argument);
}

}  // namespace property
