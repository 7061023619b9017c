#pragma once

#include "verdict/run.h"
#include "verdict/write/sentences.h"

namespace sonde::verdict {

// A .tar.gz of the reports. It has no environment, registers or other memory of the job.
std::string make_bundle(const Run& run, const Verdict& verdict, Language language,
                        const std::vector<std::string>& warnings);

}  // namespace sonde::verdict
