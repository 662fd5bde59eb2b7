#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "numastream/locality_report.hpp"

namespace numastream::detail {

nlohmann::ordered_json report_json(const locality_report& report);

/// Indented, and valid even if a stream's name is not UTF-8.
std::string json_text(const nlohmann::ordered_json& json);

}  // namespace numastream::detail
