// Tells dumps from other files, and gives each to its reader.
#pragma once

#include "base/archive.h"
#include "stacks/resolve/resolver.h"

namespace sonde::stacks {

constexpr std::string_view kVendorFolderPrefix = "asys_output_";

struct Inputs {
  std::vector<Process> processes;
  std::vector<std::string> errors;  // One for each path that gave nothing.
};

// Such a file is a dump or an error, whatever it holds.
bool has_dump_name(std::string_view path);

// For a file that was found in a folder, where most files are something else: what its first few
// thousand bytes show. A `quoted` dump follows other text or a launcher's labels, as in a log.
enum class DumpSign : uint8_t { none, quoted, whole };
DumpSign dump_sign(std::string_view head);

// For a file that the user named.
bool has_dump_content(const File& file);

// Each file is told by its content. Core dumps need their binaries to be unwound at all;
// `executable` says where the program is, if not empty.
Inputs read_dumps(const std::vector<File>& files, Resolver& resolver, Warnings& warnings,
                  const std::string& executable = {});

// Only the process files of a run folder whose names start with `prefix`; none that came from
// elsewhere.
Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix = {});

}  // namespace sonde::stacks
