#pragma once

#include "command/tune/trial.hpp"

/// Three runs of about this long, by a program that did as it was asked.
inline numastream::command::trial honoured(numastream::command::policy setting, double seconds) {
  numastream::command::trial result{setting, numastream::command::trial_status::ok};
  result.seen.whole.seconds = {seconds, seconds * 1.01, seconds * 0.99};
  for (const auto& [axis, value] : axes_of(setting)) result.seen.whole.values_in_effect[axis] = {value};
  return result;
}
