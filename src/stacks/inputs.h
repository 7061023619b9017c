// Finds dumps under the paths that a user names, and gives each to its reader.
#pragma once

#include "base/error.h"
#include "stacks/model.h"

namespace sonde::stacks {

constexpr std::string_view kVendorFolderPrefix = "asys_output_";

struct Inputs {
  std::vector<Process> processes;
  std::vector<std::string> errors;  // One for each path that gave nothing.
};

// A file is told by its content. In a folder, only files with a dump's name are read.
Inputs read_inputs(const std::vector<std::string>& paths, Warnings& warnings);

// The files below a folder, relative to it and sorted. Earlier results in it are passed over.
std::vector<std::string> list_files(const std::string& folder, Warnings& warnings);

}  // namespace sonde::stacks
