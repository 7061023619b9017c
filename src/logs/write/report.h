#pragma once

#include "base/json_fwd.h"
#include "base/terminal.h"
#include "logs/analyze/diagnosis.h"

namespace sonde::logs {

std::string diagnosis_text(const Diagnosis& diagnosis, const Style& style, bool everything);
Json diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings);

}  // namespace sonde::logs
