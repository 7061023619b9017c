#include "stacks/read/live/process_table.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "base/file.h"
#include "base/maps_line.h"
#include "base/system.h"
#include "base/task_state.h"
#include "base/text.h"
#include "unwind/recorder.h"

namespace sonde::stacks {
namespace {

std::vector<int> numbers_in(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<int> numbers;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    if (const auto number = parse_integer(it->path().filename().native())) {
      numbers.push_back(static_cast<int>(*number));
    }
  }
  return numbers;
}

std::vector<int> children_of(int pid) {
  std::vector<int> children;
  for (const int tid : numbers_in(fmt::format("/proc/{}/task", pid))) {
    const std::string list = proc_file(pid, fmt::format("task/{}/children", tid));
    for (std::string_view rest = trim(list); !rest.empty();)
      children.push_back(static_cast<int>(parse_integer(take_word(rest)).value_or(0)));
  }
  return children;
}

bool is_named(int pid, const std::vector<std::string>& command, const std::string& name) {
  const std::string program = program_of(pid);
  const auto has_name = [&](std::string_view path) {
    return base_name(path) == name || path == name;
  };
  const bool runs_script = base_name(program).starts_with("python") || program.ends_with("sh");
  return has_name(program) || trim(proc_file(pid, "comm")) == name ||
         std::any_of(command.begin(), runs_script ? command.end() : command.begin() + 1, has_name);
}

bool is_ours(int pid) {
  struct stat status = {};
  return stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 &&
         (status.st_uid == geteuid() || geteuid() == 0);
}

std::optional<Task> read_task(int pid, int tid) {
  const auto file = [&](const char* name) {
    return proc_file(pid, fmt::format("task/{}/{}", tid, name));
  };
  const std::string status = file("status");
  const std::string_view state = status_field(status, "State");
  if (state.empty()) return std::nullopt;
  Task task{{.tid = tid, .state = state[0]},
            tid,
            parse_blocked_call(file("syscall")),
            status_signals(status, "SigBlk")};
  status_field(status, "Name").copy(task.thread.name.data(), task.thread.name.size() - 1);
  file("wchan").copy(task.thread.wait_channel.data(), task.thread.wait_channel.size() - 1);
  task.thread.registers = unwind::registers_of(unwind::kHost, task.call);
  for (std::string_view ids = status_field(status, "NSpid"); !ids.empty();) {
    task.own_tid = static_cast<int32_t>(parse_integer(take_word(ids)).value_or(tid));
  }
  return task;
}

}  // namespace

std::string proc_file(int pid, std::string_view name) {
  return try_read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

int64_t stat_field(std::string_view stat, int number) {
  stat.remove_prefix(stat.rfind(')') + 1);
  for (int field = 3; field < number; ++field) take_word(stat);
  return parse_integer(take_word(stat)).value_or(0);
}

int parent_of(int pid) { return static_cast<int>(stat_field(proc_file(pid, "stat"), 4)); }

std::vector<std::string> command_of(int pid) {
  std::string text = proc_file(pid, "cmdline");
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.empty()) return {};
  const std::vector<std::string_view> words = split(text, '\0');
  return {words.begin(), words.end()};
}

std::string program_of(int pid) {
  std::error_code error;
  const std::string link = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  std::string_view path = link;
  take_deleted_marker(path);
  return std::string(error ? trim(proc_file(pid, "comm")) : path);
}

bool is_sonde(int pid) { return base_name(program_of(pid)) == base_name(program_of(getpid())); }

std::string pid_space() {
  std::error_code error;
  return host_name() + std::filesystem::read_symlink("/proc/self/ns/pid", error).native();
}

// Only a kernel that does not list children makes it read every process.
std::vector<int> descendants_of(int pid) {
  static const bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
  std::multimap<int, int> children;
  for (const int other : has_lists ? std::vector<int>() : numbers_in("/proc"))
    children.emplace(parent_of(other), other);
  std::vector<int> found = {pid};
  for (size_t i = 0; i < found.size(); ++i) {
    if (has_lists) std::ranges::copy(children_of(found[i]), std::back_inserter(found));
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  std::erase_if(found, [&](int other) { return other == pid || is_sonde(other); });
  return found;
}

std::vector<int> processes_named(const std::string& name) {
  // The shell and the launcher that started this command have the name in theirs.
  std::set<int> ancestors;
  for (int pid = getpid(); pid > 0 && ancestors.insert(pid).second;) pid = parent_of(pid);
  std::vector<int> exact;
  std::vector<int> partial;
  for (const int pid : numbers_in("/proc")) {
    if (ancestors.contains(pid) || !is_ours(pid) || is_sonde(pid)) continue;
    const std::vector<std::string> command = command_of(pid);
    if (command.empty()) continue;
    if (is_named(pid, command, name)) exact.push_back(pid);
    const auto has_name = [&](const std::string& word) { return word.find(name) != word.npos; };
    if (std::ranges::any_of(command, has_name)) partial.push_back(pid);
  }
  return exact.empty() ? partial : exact;
}

std::vector<Task> read_tasks(int pid) {
  std::vector<Task> tasks;
  for (const int tid : numbers_in(fmt::format("/proc/{}/task", pid))) {
    if (const std::optional<Task> task = read_task(pid, tid)) tasks.push_back(*task);
  }
  return tasks;
}

std::vector<record::Usage> read_usage(int pid, const std::vector<Task>& tasks) {
  const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  std::vector<record::Usage> usage;
  for (const Task& task : tasks) {
    const std::string stat = proc_file(pid, fmt::format("task/{}/stat", task.thread.tid));
    const std::string io = proc_file(pid, fmt::format("task/{}/io", task.thread.tid));
    usage.push_back({task.own_tid, std::chrono::steady_clock::now().time_since_epoch().count(),
                     (stat_field(stat, 14) + stat_field(stat, 15)) * tick_ns,
                     parse_integer(status_field(io, "rchar")).value_or(0) +
                         parse_integer(status_field(io, "wchar")).value_or(0)});
  }
  return usage;
}

}  // namespace sonde::stacks
