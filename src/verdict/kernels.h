// Joins a fault or a hang on a device to the launch that it is in.
#pragma once

#include "base/archive.h"
#include "stacks/analyze/analysis.h"
#include "stacks/resolve/resolver.h"

namespace sonde::verdict {

// `files` are records of launches. The stacks that new findings name are added to `analysis`.
void explain_kernels(const std::vector<File>& files, stacks::Analysis& analysis,
                     stacks::Resolver& resolver, std::vector<job::Finding>& findings,
                     std::vector<std::string>& errors, Warnings& warnings);

}  // namespace sonde::verdict
