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
#include "record/trace.h"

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

// On LD_LIBRARY_PATH, or else in one of `folders`; empty if it is nowhere.
std::string find_library(const std::string& folders, std::string_view name) {
  const std::string all = joined(environment("LD_LIBRARY_PATH"), folders);
  for (const std::string_view folder : split(all, ':')) {
    for (const char* version : {"", ".1", ".0"}) {
      const std::string path = fmt::format("{}/{}{}", folder, name, version);
      if (is_regular_file(path)) return real_path(path);
    }
  }
  return {};
}

std::string find_rocprofiler() {
  const std::string rocm =
      environment("ROCM_PATH").empty() ? "/opt/rocm" : environment("ROCM_PATH");
  std::string path = find_library(rocm + "/lib", "librocprofiler-sdk.so");
  if (path.empty()) {
    fail("--hip needs librocprofiler-sdk.so, which is neither in {}/lib nor on LD_LIBRARY_PATH",
         rocm);
  }
  return path;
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

std::vector<std::string> preloaded_libraries(const Recorders& recorders) {
  std::vector<std::string> paths = {agent_path()};
  const auto add = [&](bool is_wanted, std::string_view name) {
    std::string path = own_file(fmt::format("lib/{}", name));
    if (!is_wanted || !is_regular_file(path)) return false;
    paths.push_back(std::move(path));
    return true;
  };
  add(recorders.comm, record::kRecorderName);
  add(recorders.trace, "libsonde_runtimes.so");
  add(recorders.launches, record::kLaunchRecorderName);
  if (!add(recorders.memory, record::kHeapLibraryName) && recorders.memory) {
    fail("{}: the library of --profile-memory is missing",
         own_file(fmt::format("lib/{}", record::kHeapLibraryName)));
  }
  return paths;
}

// An outer `sonde run` may have added them, and a layer that is there twice would call itself.
std::string opencl_layers(const Recorders& recorders) {
  std::string layers = environment("OPENCL_LAYERS");
  const auto add = [&](bool is_wanted, std::string_view name) {
    const std::string path = own_file(fmt::format("lib/{}", name));
    if (is_wanted && is_regular_file(path) && layers.find(name) == std::string::npos)
      layers = joined(layers, path);
  };
  add(recorders.launches, record::kLaunchRecorderName);
  add(recorders.trace, "libsonde_tracer.so");
  return layers;
}

}  // namespace

Environment agent_environment(const std::string& folder, const Recorders& recorders) {
  Environment variables = {{record::kFolderVariable, real_path(folder)},
                           {record::kLauncherVariable, std::to_string(getpid())}};
  const std::string agent = agent_path();
  if (agent.find(':') != std::string::npos)
    fail("{}: the loader cannot preload from a path with a colon", agent);
  // LD_PRELOAD is also split at blanks, and the library path is not.
  const bool has_blank = agent.find(' ') != std::string::npos;
  if (has_blank)
    variables["LD_LIBRARY_PATH"] = joined(environment("LD_LIBRARY_PATH"), directory_of(agent));
  std::string preloaded;
  for (const std::string& path : preloaded_libraries(recorders))
    preloaded = joined(preloaded, has_blank ? std::string(base_name(path)) : path);
  variables["LD_PRELOAD"] = joined(preloaded, environment("LD_PRELOAD"));
  if (std::string layers = opencl_layers(recorders); !layers.empty())
    variables["OPENCL_LAYERS"] = std::move(layers);
  if (recorders.comm) variables.merge(nccl_environment());
  // AddressSanitizer refuses to start behind any preloaded library.
  variables["ASAN_OPTIONS"] = joined("verify_asan_link_order=0", environment("ASAN_OPTIONS"));
  return variables;
}

// Without the device's memory, a dump is small and holds none of the job's data. Without the abort,
// the job sees its error as it would have.
Environment device_core_environment(const std::string& folder) {
  return {{"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1"},
          {"CUDA_COREDUMP_FILE", join_path(real_path(folder), "core_%t_%h_%p.nvcudmp")},
          {"CUDA_COREDUMP_GENERATION_FLAGS",
           "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,"
           "skip_abort"}};
}

Environment tracer_environment() {
  const std::string tracer = own_file("lib/libsonde_tracer.so");
  if (!is_regular_file(tracer)) fail("{}: the tracing library is missing", tracer);
  Environment variables = {{"SONDE_TRACE_LIBRARY", tracer},
                           {"SONDE_QEMU_PLUGIN", own_file("lib/libsonde_qemu.so")},
                           {"NVTX_INJECTION64_PATH", tracer}};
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

Environment ascend_tracer_environment() {
  const std::string cann = environment("ASCEND_HOME_PATH").empty()
                               ? "/usr/local/Ascend/ascend-toolkit/latest"
                               : environment("ASCEND_HOME_PATH");
  const std::string path =
      find_library(joined(cann + "/lib64", cann + "/tools/mspti/lib64"), "libmspti.so");
  if (path.empty())
    fail("--ascend needs libmspti.so, which is neither under {} nor on LD_LIBRARY_PATH", cann);
  return {{record::kMsptiVariable, path}};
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
