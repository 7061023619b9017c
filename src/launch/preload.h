// Gets the agent into a job.
#pragma once

#include <map>
#include <string>

namespace sonde::launch {

using Environment = std::map<std::string, std::string>;

// What is recorded beside the agent, each by a library of its own.
struct Recorders {
  bool comm = false;
  bool launches = false;
  bool memory = false;
  bool trace = false;
};

// The variables to set for the job. Throws Error if the agent is not installed.
Environment agent_environment(const std::string& folder, const Recorders& recorders);

// Those that have CUDA's driver dump a GPU's state into the run folder.
Environment device_core_environment(const std::string& folder);

// The variables by which runtimes load the tracing libraries.
Environment tracer_environment();

// Those that make ROCm load one. Throws Error where there is no rocprofiler-sdk, since ROCm would
// then abort the job.
Environment hip_tracer_environment();

// Those that have MSPTI loaded. Throws Error where it is not found.
Environment ascend_tracer_environment();

// Whether `command` is a shell or a shell script.
bool is_shell_script(const std::string& command);

// Why the agent will not be in this program; empty if it will. `command` is looked up in PATH.
std::string why_agent_cannot_load(const std::string& command);

}  // namespace sonde::launch
