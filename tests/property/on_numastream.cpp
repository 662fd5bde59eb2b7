#include "property/on_numastream.hpp"

#include <list>

namespace property {
namespace {

// Outside the template, so that each callback is one type for all four shapes.
auto not_multiple_of(number divisor) {
  return [divisor](number x) { return x % divisor != 0; };
}
auto modulo(number divisor) {
  return [divisor](number x) { return x % divisor; };
}
constexpr auto few_below = [](number x) { return ns::range(x - (x % 3), x); };
constexpr auto few_distinct = [](number x) { return ns::iota(x).map(scramble).distinct().limit(x % 3); };
constexpr auto few_below_by_counting = [](number x) {
  return ns::range(0, x % 3).map([next = std::make_shared<number>(x - (x % 3))](number) { return (*next)++; });
};

/// It owns memory, and its key is nested and may hold a NaN.
struct record {
  struct key_type {
    std::optional<std::vector<double>> remainder;
    std::string quotient;
  };
  key_type key;
  number value;
};
auto as_record(number divisor) {
  return [divisor](number x) {
    const double remainder = x % divisor == 0 ? NAN : static_cast<double>(x % divisor);
    return record{{std::vector{remainder}, std::string(20, ' ') + std::to_string(1'000'000 + (x / 50))}, x};
  };
}
constexpr auto twice_if_odd = [](number x, auto& emit) { x % 2 == 1 && emit(x) && emit(x / 2); };
constexpr auto running = [](number so_far, number x) { return digest({so_far, x}); };
auto with_index(std::optional<number> kinds) {
  return [kinds](std::pair<std::size_t, number> p) {
    const auto index = static_cast<number>(p.first);
    return kinds ? widen(index, p.second, *kinds) : digest({index, p.second});
  };
}
constexpr auto window_digest = [](const numbers& window) { return digest(window); };

template <class Stream>
pipeline add_stage(Stream in, const std::string& name, number n) {
  if (name == "filter") return erase(in.filter(not_multiple_of(n + 1)));
  if (name == "map") return erase(in.map(scramble));
  if (name == "flat_map") return erase(in.flat_map(few_below));
  if (name == "flat_map_gated") return erase(in.flat_map(few_distinct));
  if (name == "flat_map_stateful") return erase(in.flat_map(few_below_by_counting));
  if (name == "flat_map_parallel") return erase(in.flat_map_parallel(few_below));
  if (name == "records") {
    return erase(in.map(as_record(n)).distinct_by(&record::key).sorted_by(&record::key).map(&record::value));
  }
  if (name == "map_multi") return erase(in.map_multi(twice_if_odd));
  if (name == "limit") return erase(in.limit(n));
  if (name == "skip") return erase(in.skip(n));
  if (name == "step_by") return erase(in.step_by(n));
  if (name == "take_while") return erase(in.take_while(not_multiple_of(30 * n)));
  if (name == "drop_while") return erase(in.drop_while(not_multiple_of(3 * n)));
  if (name == "enumerate") return erase(in.enumerate().map(with_index({})));
  if (name == "widen") return erase(in.enumerate().map(with_index(n)));
  if (name == "reversed") return erase(in.reversed());
  if (name == "distinct") return erase(in.distinct());
  if (name == "sorted_by") return erase(in.sorted_by(modulo(n), n % 2 == 0 ? ns::descending : ns::ascending));
  if (name == "scan") return erase(in.scan(n, running));
  if (name == "window_fixed") return erase(in.window_fixed(n).map(window_digest));
  if (name == "window_sliding") return erase(in.window_sliding(n).map(window_digest));
  if (name == "append") return erase(ns::concat(std::move(in), ns::range(0, n)));
  if (name == "prepend") return erase(ns::concat(ns::range(0, n), std::move(in)));
  throw std::logic_error(name);
}

numbers listed(std::optional<number> value) { return value ? numbers{*value} : numbers{}; }

template <class Stream>
numbers finish(Stream in, const std::string& name, number n) {
  numbers out;
  if (name == "to_vector") return in.to_vector();
  if (name == "iterate") return {in.begin(), in.end()};
  if (name == "find_first") return listed(in.filter(not_multiple_of(2)).find_first());
  if (name == "max_by") return listed(in.max_by(modulo(n)));
  if (name == "reduce") return listed(in.reduce([](number /*earlier*/, number later) { return later; }));
  if (name == "for_each_ordered") in.for_each_ordered([&](number x) { out.push_back(x); });
  if (name == "statistics") {
    const auto all = in.statistics();
    out = {static_cast<number>(all.count()), all.sum(), all.min().value_or(-1), all.max().value_or(-1)};
  }
  if (name == "group") {
    for (const auto& [key, group] : in.collect(ns::grouping_by(modulo(n)))) out.insert(out.end(), {key, digest(group)});
  }
  return out;
}

}  // namespace

pipeline source_of(const step& source, const ns::executor& exec) {
  const number size = source.argument;
  auto values = ns::range(0, size).on(exec).map(scramble);
  if (source.name == "array") return erase(ns::from(values.to_array()));
  if (source.name == "list") return erase(ns::from(values.collect(ns::to<std::list>())));
  return erase(ns::iterate(number{0}, [](number x) { return x + 1; }).map(scramble).limit(size));
}

pipeline add_stage(pipeline so_far, const step& stage) {
  return std::visit([&](auto& in) { return add_stage(std::move(in), stage.name, stage.argument); }, so_far);
}

numbers finish(pipeline whole, const step& terminal) {
  return std::visit([&](auto& in) { return finish(std::move(in), terminal.name, terminal.argument); }, whole);
}

numbers run_on_numastream(const program& text, const ns::executor& exec, std::size_t grain) {
  pipeline so_far = source_of(text.source, exec);
  for (const step& stage : text.stages) so_far = add_stage(std::move(so_far), stage);
  std::visit([&](auto& in) { in = grain > 0 ? in.on(exec).grain(grain) : in.on(exec); }, so_far);
  return finish(std::move(so_far), text.terminal);
}

}  // namespace property
