#include "property/program.hpp"

namespace property {

std::string to_string(const program& text) {
  std::string line;
  const auto add = [&](const step& each) { line += each.name + ' ' + std::to_string(each.argument) + ' '; };
  add(text.source);
  for (const step& stage : text.stages) add(stage);
  add(text.terminal);
  return line;
}

std::vector<std::string> stages_in_java(int version) {
  std::vector<std::string> names{"filter",    "map",    "flat_map",   "flat_map_gated", "map_multi",
                                 "limit",     "skip",   "take_while", "drop_while",     "distinct",
                                 "sorted_by", "append", "prepend"};
  if (version >= 24) names.insert(names.end(), {"scan", "window_fixed", "window_sliding"});
  return names;
}

std::vector<std::string> all_stages() {
  std::vector<std::string> names = stages_in_java(24);
  names.insert(names.end(),
               {"step_by", "enumerate", "reversed", "widen", "flat_map_stateful", "flat_map_parallel", "records"});
  return names;
}

program random_program(std::mt19937& random, const std::vector<std::string>& stage_names) {
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto up_to = [&](number most) { return static_cast<number>(random() % (most + 1)); };
  program text;
  text.source = {pick(std::vector<std::string>{"array", "iterate", "list"}),
                 up_to(pick(numbers{3, 40, 40, 600, 9000}))};
  // Sizes at which the library changes its method, and their neighbours.
  if (random() % 5 == 0) text.source.argument = pick(numbers{32, 256, 256, 512, 1024, 4096, 8192}) - 1 + up_to(2);
  for (number count = up_to(5); count > 0; --count) {
    const std::string name = pick(stage_names);
    const bool is_count = name == "limit" || name == "skip";
    text.stages.push_back({name, is_count ? up_to(text.source.argument) : 1 + up_to(pick(numbers{3, 30}))});
  }
  text.terminal = {pick(std::vector<std::string>{"to_vector", "to_vector", "for_each_ordered", "iterate", "statistics",
                                                 "find_first", "max_by", "group", "reduce"}),
                   1 + up_to(9)};
  return text;
}

}  // namespace property
