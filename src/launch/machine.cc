#include "launch/machine.h"

#include <dlfcn.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "system/probe.h"

namespace sonde::launch {
namespace {

std::string setting(const std::string& path) {
  const std::string content = try_read_file(path).value_or("");
  return std::string(trim(content.substr(0, content.find('\n'))));
}

size_t count_files(const std::string& folder, const char* pattern) {
  std::string escaped;
  for (const char c : folder) escaped.append(std::strchr("*?[\\", c) != nullptr ? "\\" : "") += c;
  glob_t found = {};
  const size_t count =
      glob((escaped + pattern).c_str(), 0, nullptr, &found) == 0 ? found.gl_pathc : 0;
  globfree(&found);
  return count;
}

Check check_ptrace() {
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  const bool works = child > 0 && ptrace(PTRACE_SEIZE, child, 0, 0) == 0;
  if (child > 0 && kill(child, SIGKILL) == 0) waitpid(child, nullptr, 0);
  if (works && (parse_integer(setting("/proc/sys/kernel/yama/ptrace_scope")).value_or(0) == 0 ||
                geteuid() == 0))
    return {"ptrace", Check::ok, "permitted"};
  return {"ptrace", Check::absent, works ? "only for descendants" : "denied",
          "start jobs with sonde run, whose agent needs no ptrace"};
}

Check check_perf_events() {
  perf_event_attr attributes = {
      .type = PERF_TYPE_SOFTWARE, .size = PERF_ATTR_SIZE_VER0, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  if (Descriptor(static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0))))
    return {"perf events", Check::ok, "permitted"};
  return {"perf events", Check::absent, "denied, so profiles use timers",
          "set kernel.perf_event_paranoid to 2 or less, and allow perf_event_open"};
}

Check check_cores() {
  rlimit limit = {};
  getrlimit(RLIMIT_CORE, &limit);
  const std::string pattern = setting("/proc/sys/kernel/core_pattern");
  if (pattern.starts_with('|'))
    return {"core dumps", Check::absent, "they go to the host's " + pattern.substr(1),
            "fetch them there, as with coredumpctl dump"};
  if (limit.rlim_cur == RLIM_INFINITY) return {"core dumps", Check::ok, "written as " + pattern};
  return {"core dumps", Check::absent,
          fmt::format("limited to {} bytes; written as {}", limit.rlim_cur, pattern),
          "ulimit -c unlimited; sonde run needs none"};
}

// In a child, since loading a vendor's library starts threads and may crash.
Check check_library(const char* name, const char* use) {
  const bool loads = succeeds_in_child([name] { return dlopen(name, RTLD_LAZY) != nullptr; });
  return {name, loads ? Check::ok : Check::absent,
          fmt::format("{} ({})", loads ? "loads" : "not found", use)};
}

void check_cann(std::vector<Check>& checks) {
  const std::string home = environment("ASCEND_HOME_PATH");
  const std::string operators = environment("ASCEND_OPP_PATH");
  if (home.empty() && operators.empty() && count_files("/dev", "/davinci[0-9]*") == 0)
    return checks.push_back({"CANN", Check::absent, "no Ascend device or variable"});
  for (const auto& [name, path] :
       {std::pair("ASCEND_HOME_PATH", home), {"ASCEND_OPP_PATH", operators}}) {
    if (is_directory(path)) checks.push_back({name, Check::ok, path});
    if (!is_directory(path))
      checks.push_back({name, Check::problem, path.empty() ? "not set" : path + " does not exist",
                        "source CANN's set_env.sh"});
  }
  if (!is_directory(operators)) return;
  const size_t chips = count_files(operators, "/built-in/op_impl/ai_core/tbe/kernel/ascend*");
  checks.push_back({"operator kernels", chips > 0 ? Check::ok : Check::problem,
                    "installed for " + counted(chips, "chip"),
                    chips > 0 ? "" : "install the kernels package for this chip and CANN version"});
  const std::string custom = environment("ASCEND_CUSTOM_OPP_PATH");
  for (const std::string_view path : split(custom, ':')) {
    if (path.empty() || is_directory(std::string(path) + "/op_impl")) continue;
    checks.push_back({"ASCEND_CUSTOM_OPP_PATH", Check::problem,
                      fmt::format("{} has no op_impl", path),
                      "install that operator package, or source its set_env.bash"});
  }
}

void check_visible(const char* name, const char* nodes, std::vector<Check>& checks) {
  const char* value = std::getenv(name);
  if (value == nullptr) return;
  const auto devices = static_cast<int64_t>(count_files("/dev", nodes));
  const std::vector<std::string_view> ids = split(value, ',');
  const auto is_absent = [&](std::string_view id) {
    return parse_integer(trim(id)) &&
           (*parse_integer(trim(id)) < 0 || *parse_integer(trim(id)) >= devices);
  };
  const bool is_bad = ids.empty() || std::ranges::any_of(ids, is_absent);
  checks.push_back({name, is_bad ? Check::problem : Check::ok,
                    fmt::format("'{}', with {} here", value, counted(devices, "device")),
                    is_bad ? "unset it, or list only devices that are here, counted from 0" : ""});
}

}  // namespace

std::optional<int64_t> count_oom_kills() {
  return system::number_after(system::cgroup_file("memory", "memory.events", "memory.oom_control"),
                              "oom_kill ");
}

std::vector<Check> check_machine() {
  const bool has_counter = count_oom_kills().has_value();
  std::vector<Check> checks = {
      check_ptrace(),
      check_perf_events(),
      check_cores(),
      {"OOM counter", has_counter ? Check::ok : Check::absent,
       has_counter ? "readable" : "the cgroup has none, so an OOM kill looks like any other"},
      check_library("libcuda.so.1", "NVIDIA's driver"),
      check_library("libascendcl.so", "Ascend's runtime"),
      check_library("libamdhip64.so", "AMD's runtime")};
  check_cann(checks);
  check_visible("ASCEND_RT_VISIBLE_DEVICES", "/davinci[0-9]*", checks);
  check_visible("CUDA_VISIBLE_DEVICES", "/nvidia[0-9]*", checks);
  for (const char* name : {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})
    check_visible(name, "/dri/renderD*", checks);
  return checks;
}

}  // namespace sonde::launch
