#pragma once

#include <string>

#include "numastream/locality_report.hpp"

namespace numastream::detail {

/// True if `NUMASTREAM_REPORT` names a file. Throws `error` if that file cannot be written.
bool process_report_wanted();

/// Adds to the report that is written at exit, if there is one, under the stream's name.
void add_to_process_report(const std::string& phase, const locality_report& addition);

}  // namespace numastream::detail
