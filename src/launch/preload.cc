#include "launch/preload.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "elf/image.h"
#include "job/runtimes.h"
#include "record/profile.h"

namespace sonde::launch {
namespace {

std::string agent_path() {
  std::string path = own_file("lib/libsonde_agent.so");
  if (!is_regular_file(path)) fail("{}: the agent is missing", path);
  return path;
}

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ':' + second;
}

// The loader ignores LD_PRELOAD for a program that gains privileges.
bool gains_privileges(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

std::string find_rocprofiler() {
  const std::string rocm =
      environment("ROCM_PATH").empty() ? "/opt/rocm" : environment("ROCM_PATH");
  const std::string folders = joined(environment("LD_LIBRARY_PATH"), rocm + "/lib");
  for (const std::string_view folder : split(folders, ':')) {
    for (const char* version : {"", ".1", ".0"}) {
      const std::string path = fmt::format("{}/librocprofiler-sdk.so{}", folder, version);
      if (is_regular_file(path)) return real_path(path);
    }
  }
  fail("--hip needs librocprofiler-sdk.so, which is neither in {}/lib nor on LD_LIBRARY_PATH",
       rocm);
}

// The variable overrules NCCL's files of settings.
std::string users_nccl_plugin() {
  constexpr std::string_view kSetting = "NCCL_PROFILER_PLUGIN=";
  if (std::string name = environment("NCCL_PROFILER_PLUGIN"); !name.empty()) return name;
  const std::string own = environment("NCCL_CONF_FILE");
  for (const std::string& path :
       {own.empty() ? environment("HOME") + "/.nccl.conf" : own, std::string("/etc/nccl.conf")}) {
    const std::string settings = try_read_file(path).value_or("");
    for (const std::string_view line : split_lines(settings)) {
      if (line.starts_with(kSetting)) return std::string(line.substr(kSetting.size()));
    }
  }
  return {};
}

Environment nccl_environment() {
  const std::string plugin = own_file("lib/libsonde_nccl.so");
  const std::string users = users_nccl_plugin();
  if (!is_regular_file(plugin) || equals_ignoring_case(users, "none") ||
      base_name(users) == base_name(plugin))
    return {};
  return {{"NCCL_PROFILER_PLUGIN", plugin}, {record::kUsersPluginVariable, users}};
}

}  // namespace

Environment agent_environment(const std::string& folder, bool records_comm, bool profiles_memory) {
  Environment variables = {{record::kFolderVariable, real_path(folder)},
                           {record::kLauncherVariable, std::to_string(getpid())}};
  std::string agent = agent_path();
  std::string recorder = own_file(fmt::format("lib/{}", record::kRecorderName));
  if (!records_comm || !is_regular_file(recorder)) recorder.clear();
  std::string heap =
      profiles_memory ? own_file(fmt::format("lib/{}", record::kHeapLibraryName)) : "";
  if (profiles_memory && !is_regular_file(heap))
    fail("{}: the library of --profile-memory is missing", heap);
  if (agent.find(':') != std::string::npos)
    fail("{}: the loader cannot preload from a path with a colon", agent);
  // LD_PRELOAD is also split at blanks, and the library path is not.
  if (agent.find(' ') != std::string::npos) {
    variables["LD_LIBRARY_PATH"] = joined(environment("LD_LIBRARY_PATH"), directory_of(agent));
    agent = std::string(base_name(agent));
    recorder = std::string(base_name(recorder));
    heap = std::string(base_name(heap));
  }
  variables["LD_PRELOAD"] =
      joined(joined(joined(agent, recorder), heap), environment("LD_PRELOAD"));
  if (records_comm) variables.merge(nccl_environment());
  // AddressSanitizer refuses to start behind any preloaded library.
  variables["ASAN_OPTIONS"] = joined("verify_asan_link_order=0", environment("ASAN_OPTIONS"));
  return variables;
}

Environment tracer_environment() {
  const std::string tracer = own_file("lib/libsonde_tracer.so");
  if (!is_regular_file(tracer)) fail("{}: the tracing library is missing", tracer);
  const std::string layers = environment("OPENCL_LAYERS");
  Environment variables = {
      {"SONDE_TRACE_LIBRARY", tracer},
      {"SONDE_QEMU_PLUGIN", own_file("lib/libsonde_qemu.so")},
      {"NVTX_INJECTION64_PATH", tracer},
      {"OPENCL_LAYERS",
       layers.find(tracer) == std::string::npos ? joined(layers, tracer) : layers}};
  if (const std::string cupti = own_file("lib/libsonde_cupti.so"); is_regular_file(cupti))
    variables["CUDA_INJECTION64_PATH"] = cupti;
  return variables;
}

Environment hip_tracer_environment() {
  constexpr const char* kSdkVariable = "ROCPROFILER_REGISTER_LIBRARY";
  const std::string tool = own_file("lib/libsonde_rocprofiler.so");
  if (!is_regular_file(tool)) fail("{}: the tracing library is missing", tool);
  const std::string sdk =
      environment(kSdkVariable).empty() ? find_rocprofiler() : environment(kSdkVariable);
  const std::string others = environment("ROCP_TOOL_LIBRARIES");
  if (others.find(tool) != std::string::npos) return {};
  // The SDK drops what follows a list's last colon.
  return {{kSdkVariable, sdk},
          {"ROCP_TOOL_LIBRARIES", others.empty() ? tool : joined(others, tool) + ':'}};
}

bool is_shell_script(const std::string& command) {
  const std::string head = read_head(find_program(command), 256);
  std::string_view line = head;
  std::string_view program = take_prefix(line, "#!") ? take_word(line) : command;
  if (base_name(program) == "env") program = take_word(line);
  return job::kShells.has(base_name(trim(program.substr(0, program.find('\n')))));
}

std::string why_agent_cannot_load(const std::string& command) {
  std::string path = find_program(command);
  const std::string head = read_head(path, 256);
  if (std::string_view line = head; take_prefix(line, "#!")) path = take_word(line);
  if (gains_privileges(path)) return path + " is setuid or gains other privileges";
  try {
    const elf::ImagePtr program = elf::Image::open(path);
    const elf::ImagePtr agent = elf::Image::open(agent_path());
    if (program->machine() != agent->machine() || !program->is_64_bit())
      return path + " is for another machine";
    // The loader itself has no interpreter either, but does preload.
    const bool is_dynamic =
        std::ranges::count(program->segments(), PT_INTERP, &elf::Segment::type) > 0;
    return is_dynamic || base_name(path).starts_with("ld-") ? "" : path + " is statically linked";
  } catch (const Error&) {
    return {};  // Starting it will say what is wrong.
  }
}

}  // namespace sonde::launch
