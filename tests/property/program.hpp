#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "numastream/executor.hpp"

// A pipeline as data, so that numastream, plain loops and Java can each run it.
namespace property {

using number = std::int64_t;
using numbers = std::vector<number>;

struct step {
  std::string name;
  number argument = 1;
};

struct program {
  step source;
  std::vector<step> stages;
  step terminal;
};

/// "source argument stage argument ... terminal argument"
std::string to_string(const program& text);

std::vector<std::string> stages_in_java(int version);
std::vector<std::string> all_stages();

/// Its stages are drawn from `stage_names`.
program random_program(std::mt19937& random, const std::vector<std::string>& stage_names);

/// Makes up to `kinds` times as many different numbers, for stages that spill.
inline number widen(number index, number x, number kinds) { return (x % 1009) + (1009 * (index % kinds)); }

/// The callbacks that the three share. They keep numbers in [0, 1009).
inline number scramble(number x) { return ((x * x) + (31 * x) + 7) % 1009; }
inline number digest(const numbers& window) {
  number result = 0;
  for (const number x : window) result = ((result * 31) + x + 1) % 1009;
  return result;
}

/// A terminal's result, flattened to numbers. A `grain` of 0 is the default.
numbers run_on_numastream(const program& text, const numastream::executor& exec, std::size_t grain);
numbers run_as_loops(const program& text);

}  // namespace property
