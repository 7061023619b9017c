// Finds dumps under the paths that a user names, and gives each to its reader.
#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/resolve/resolver.h"

namespace sonde::stacks {

constexpr std::string_view kVendorFolderPrefix = "asys_output_";

// A file is told by its content. In a folder, only files with a dump's name are read. Core dumps
// need their binaries to be unwound at all; `executable` says where the program is, if not empty.
Inputs read_inputs(const std::vector<std::string>& paths, Resolver& resolver, Warnings& warnings,
                   const std::string& executable = {});

// Only the process files of a run folder whose names start with `prefix`.
Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix = {});

}  // namespace sonde::stacks
