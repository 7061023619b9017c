#pragma once

#include "verdict/write/sentences.h"

namespace sonde::verdict {

// The object that docs/json.md describes.
std::string verdict_json(const Verdict& verdict, Language language,
                         const std::vector<std::string>& warnings);

}  // namespace sonde::verdict
