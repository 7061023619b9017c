#include "system/probe.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "job/runtimes.h"
#include "system/memory.h"

namespace sonde::system {
namespace {

using Sample = record::ProcessSample;

std::string text_of(const std::string& path) { return try_read_file(path).value_or(""); }

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!trim(text).empty()) words.push_back(take_word(text));
  return words;
}

int64_t number_at(const std::vector<std::string_view>& words, size_t index) {
  return index < words.size() ? parse_integer(trim(words[index])).value_or(0) : 0;
}

int64_t usable_cores() {
  int64_t count = 0;
  const std::string list = cgroup_file("cpuset", "cpuset.cpus.effective", "cpuset.effective_cpus");
  for (const auto& [first, last] : parse_number_set(trim(list))) count += last - first + 1;
  return count > 0 ? count : sysconf(_SC_NPROCESSORS_ONLN);
}

// Slurm sets it some levels above a task's own cgroup.
int64_t memory_limit() {
  const MemoryGauge gauge;
  return gauge.has_cgroup_limit() ? gauge.cgroup_limit()
                                  : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t pressure_ns(const char* resource) {
  return 1000 *
         number_after(text_of(fmt::format("/proc/pressure/{}", resource)), "total=").value_or(0);
}

// Those of receiving and of sending, on all interfaces.
int64_t network_errors() {
  int64_t errors = 0;
  const std::string table = text_of("/proc/net/dev");
  for (const std::string_view line : split_lines(table)) {
    const std::vector<std::string_view> words = words_of(line.substr(line.find(':') + 1));
    errors += number_at(words, 2) + number_at(words, 10);
  }
  return errors;
}

}  // namespace

std::vector<CgroupFolder> cgroup_folders(std::string_view controller) {
  std::vector<CgroupFolder> folders;
  const std::string groups = text_of("/proc/self/cgroup");
  for (const std::string_view line : split_lines(groups)) {
    const std::vector<std::string_view> fields = split(line, ':');
    const bool is_old =
        fields.size() > 2 && std::ranges::count(split(fields[1], ','), controller) > 0;
    if (!is_old && !line.starts_with("0::")) continue;
    for (std::string path(line.substr(line.find(':', line.find(':') + 1) + 1));;
         path.erase(path.rfind('/'))) {
      folders.push_back(
          {fmt::format("/sys/fs/cgroup{}{}{}", is_old ? "/" : "", is_old ? controller : "", path),
           is_old});
      if (path.find('/') == std::string::npos) break;
    }
  }
  return folders;
}

// Only some levels have the controller, and a container sees its own as the root.
std::string cgroup_file(std::string_view controller, std::string_view name,
                        std::string_view old_name) {
  for (const auto& [folder, is_old] : cgroup_folders(controller)) {
    std::string content = text_of(join_path(folder, is_old ? old_name : name));
    if (!content.empty()) return content;
  }
  return {};
}

std::optional<int64_t> number_after(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return take_integer(text);
}

record::NodeSample probe_node() {
  const std::string cpu = cgroup_file("cpu", "cpu.stat", "cpu.stat");
  return {.cores = usable_cores(),
          .throttled_ns = 1000 * number_after(cpu, "throttled_usec ").value_or(0) +
                          number_after(cpu, "throttled_time ").value_or(0),
          .memory_limit = memory_limit(),
          .cpu_pressure_ns = pressure_ns("cpu"),
          .memory_pressure_ns = pressure_ns("memory"),
          .io_pressure_ns = pressure_ns("io"),
          .network_errors = network_errors()};
}

std::string ProcessProbe::file(std::string_view name) const {
  return text_of(fmt::format("/proc/{}/{}", sample_.pid, name));
}

ProcessProbe::Times ProcessProbe::times_of(int tid) const {
  const std::string text = file(fmt::format("task/{}/schedstat", tid));
  const std::vector<std::string_view> words = words_of(text);
  return {number_at(words, 0), number_at(words, 1)};
}

const record::ProcessSample* ProcessProbe::read(int64_t now_ns) {
  // Its fields are counted from the state, which follows the program's name.
  const std::string status = file("stat");
  const std::vector<std::string_view> fields =
      words_of(std::string_view(status).substr(status.rfind(')') + 1));
  if (fields.empty() || fields[0] == "Z") return nullptr;
  const int64_t elapsed_ns = read_ns_ == 0 ? 0 : std::max<int64_t>(now_ns - read_ns_, 0);
  const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  const Times main = times_of(sample_.pid);
  const std::string io = file("io");
  const auto sum = [&](const char* a, const char* b) {
    return number_after(io, a).value_or(0) + number_after(io, b).value_or(0);
  };
  auto& counters = sample_.counters;
  const auto before = counters;
  read_ns_ = now_ns;
  sample_.parent = static_cast<int32_t>(number_at(fields, 1));
  sample_.resident_bytes = number_at(fields, 21) * sysconf(_SC_PAGESIZE);
  counters[Sample::cpu_ns] = main.cpu_ns;
  counters[Sample::queued_ns] = main.queued_ns;
  counters[Sample::disk_wait_ns] += fields[0] == "D" ? elapsed_ns : 0;
  counters[Sample::user_ns] = number_at(fields, 11) * tick_ns;
  counters[Sample::system_ns] = number_at(fields, 12) * tick_ns;
  counters[Sample::minor_faults] = number_at(fields, 7);
  counters[Sample::major_faults] = number_at(fields, 9);
  counters[Sample::io_calls] = sum("syscr: ", "syscw: ");
  counters[Sample::io_bytes] = sum("rchar: ", "wchar: ");
  counters[Sample::storage_bytes] = sum("read_bytes: ", "write_bytes: ");
  const auto growth = [&](Sample::Counter counter) { return counters[counter] - before[counter]; };
  read_cores();
  read_team({growth(Sample::cpu_ns), growth(Sample::queued_ns)}, elapsed_ns,
            number_at(fields, 17) > 1 && 4 * (growth(Sample::user_ns) + growth(Sample::system_ns)) >
                                             5 * growth(Sample::cpu_ns));
  return &sample_;
}

void ProcessProbe::read_cores() {
  std::array<cpu_set_t, 8> set = {};
  if (sched_getaffinity(sample_.pid, sizeof set, set.data()) != 0) return;
  sample_.cores = CPU_COUNT_S(sizeof set, set.data());
  sample_.core_set = record::checksum(bytes_of(set));
}

// Libraries' service threads have names of their own, or little to do.
void ProcessProbe::read_team(Times main, int64_t elapsed_ns, bool have_others_run) {
  constexpr size_t kMostThreads = 1024;
  const std::map<int, Times> before = std::exchange(threads_, {});
  const std::string name = have_others_run ? file("comm") : "";
  Times team = main;
  int64_t members = 1;
  std::error_code error;
  using Threads = std::filesystem::directory_iterator;
  for (auto thread = have_others_run ? Threads(fmt::format("/proc/{}/task", sample_.pid), error)
                                     : Threads();
       !error && thread != Threads() && threads_.size() < kMostThreads; thread.increment(error)) {
    const int tid = record::parse_count(thread->path().filename().native());
    if (tid == sample_.pid) continue;
    const Times now = threads_[tid] = times_of(tid);
    const auto earlier = before.find(tid);
    if (earlier == before.end() || 5 * (now.cpu_ns - earlier->second.cpu_ns) <= main.cpu_ns ||
        file(fmt::format("task/{}/comm", tid)) != name)
      continue;
    team = {team.cpu_ns + now.cpu_ns - earlier->second.cpu_ns,
            team.queued_ns + now.queued_ns - earlier->second.queued_ns};
    ++members;
  }
  sample_.counters[Sample::team_ns] += members * elapsed_ns;
  sample_.counters[Sample::team_cpu_ns] += team.cpu_ns;
  sample_.counters[Sample::team_queued_ns] += team.queued_ns;
  if (members > 1 && !std::exchange(has_had_team_, true))
    sample_.has_openmp = job::kOpenMpLibraries.occur_in(file("maps")) ? 1 : 0;
}

}  // namespace sonde::system
