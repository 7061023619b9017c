#include "devices/samples.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/csv.h"
#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "record/devices.h"

namespace sonde::devices {
namespace {

// Drops every second round of samples, but none of the newest quarter.
void thin_out(const std::string& path, size_t size) {
  const std::string content = read_file(path, 2 * size);
  std::string kept;
  std::string_view time;
  size_t round = 0;
  for (const std::string_view line : split_lines(content)) {
    if (const std::string_view own = line.substr(0, line.find(','));
        std::exchange(time, own) != own)
      ++round;
    const bool is_new = static_cast<size_t>(line.data() - content.data()) > size / 4 * 3;
    if (!line.empty() && (round == 1 || round % 2 == 0 || is_new)) kept.append(line) += '\n';
  }
  write_atomically(path, kept, 0600);
}

// One device through a run.
struct DeviceLog {
  static constexpr size_t kRecent = 10;

  std::string name;
  std::string host;
  std::string health;
  bool was_well = false;
  Reading first_ecc, last_ecc;
  Reading hottest, alert;
  Reading total_memory, highest_use, highest_memory;
  std::deque<Reading> recent_memory, recent_use;
  std::vector<double> busy_frequencies;

  void add(const CsvReader& table, const std::vector<std::optional<size_t>>& columns) {
    const auto number = [&](size_t i) { return parse_number(table.number(columns[i])); };
    const auto remember = [](std::deque<Reading>& recent, Reading value) {
      recent.push_back(value);
      if (recent.size() > kRecent) recent.pop_front();
    };
    remember(recent_use, number(0));
    remember(recent_memory, number(1));
    highest_memory = std::max(highest_memory, number(1));
    highest_use = std::max(highest_use, number(0));
    total_memory = std::max(total_memory, number(2));
    hottest = std::max(hottest, number(3));
    alert = std::max(alert, number(4));
    last_ecc = std::max(last_ecc, number(5));
    if (number(0) >= 50 && number(6) > 0) busy_frequencies.push_back(std::min(*number(6), 1e6));
    if (!first_ecc) first_ecc = last_ecc;
  }

  // The median, which the samples after the job's end do not move.
  Reading use() const {
    std::vector<Reading> sorted(recent_use.begin(), recent_use.end());
    std::ranges::sort(sorted);
    return sorted.size() < 3 ? std::nullopt : sorted[sorted.size() / 2];
  }
  // Only readings that show it idle and all but empty throughout say that the job left it alone.
  bool is_unused() const {
    return highest_use && highest_use <= 1 && highest_memory <= scaled(total_memory, 0.02);
  }
  Reading memory() const { return std::ranges::max(recent_memory); }
};

std::map<int64_t, DeviceLog> read_logs(Input& input) {
  CsvReader table(input, {"time_ns"});
  const auto host = table.column({"host"}), device = table.column({"device"}),
             name = table.column({"name"}), health = table.column({"health"});
  std::vector<std::optional<size_t>> columns;
  for (const char* column : {"utilization", "memory used MiB", "memory total MiB", "temperature C",
                             "alert temperature C", "uncorrected ECC errors", "frequency MHz"})
    columns.push_back(table.column({column}));
  std::map<int64_t, DeviceLog> logs;
  while (table.next()) {
    if (table.row().size() < table.header().size()) continue;
    DeviceLog& log = logs[parse_integer(table.cell(device)).value_or(0)];
    log.host = table.cell(host);
    log.health = table.cell(health);
    log.was_well |= log.health == "ok";
    if (!table.cell(name).empty()) log.name = table.cell(name);
    log.add(table, columns);
  }
  return logs;
}

void add_findings(const DeviceLog& log, int64_t index, int64_t busy_devices,
                  std::vector<job::Finding>& findings) {
  using job::Kind;
  const auto add = [&](Kind kind, std::vector<job::Argument> arguments = {}) {
    findings.push_back(
        {kind, {.host = log.host, .program = log.name, .device = index}, std::move(arguments)});
  };
  const auto whole = [](double reading) {
    return static_cast<int64_t>(std::clamp(reading, 0.0, 1e18));
  };
  if (log.health == "lost") add(log.was_well ? Kind::device_lost : Kind::device_gone_before);
  if (log.health == "silent") add(log.was_well ? Kind::device_silent : Kind::device_gone_before);
  if (log.health == "faulty") add(Kind::device_faulty);
  if (log.last_ecc > log.first_ecc)
    add(Kind::device_ecc, {{"errors", whole(*log.last_ecc - *log.first_ecc)}});
  if (log.hottest >= log.alert.value_or(90))
    add(Kind::device_hot, {{"degrees", whole(*log.hottest)}});
  if (log.total_memory > 0 && log.memory() >= 0.95 * *log.total_memory)
    add(Kind::device_full, {{"used", whole(*log.memory())}, {"total", whole(*log.total_memory)}});
  const bool was_at_work = log.highest_use >= 50 || log.memory() > scaled(log.total_memory, 0.05);
  if (log.use() && log.use() <= 5 && was_at_work && busy_devices >= 2)
    add(Kind::device_idle, {{"others", busy_devices}});
}

// At work, like devices of one node run at nearly the same frequency.
void add_throttling(const std::map<int64_t, DeviceLog>& logs, std::vector<job::Finding>& findings) {
  constexpr size_t kFewestSamples = 5;
  std::map<int64_t, double> typical;
  std::map<std::string, double> fastest;
  for (const auto& [index, log] : logs) {
    std::vector<double> sorted = log.busy_frequencies;
    if (sorted.size() < kFewestSamples) continue;
    std::ranges::sort(sorted);
    typical[index] = sorted[sorted.size() / 2];
    fastest[log.name] = std::max(fastest[log.name], typical[index]);
  }
  for (const auto& [index, frequency] : typical) {
    const DeviceLog& log = logs.at(index);
    if (frequency > 0.85 * fastest[log.name] || frequency < 1) continue;
    findings.push_back(
        {job::Kind::device_throttled,
         {.host = log.host, .program = log.name, .device = index},
         {{"frequency", std::llround(frequency)}, {"usual", std::llround(fastest[log.name])}}});
  }
}

// A list of UUIDs says nothing of indexes.
bool is_hidden(std::string_view visible, int64_t index) {
  const std::vector<std::pair<int64_t, int64_t>> ranges = parse_number_set(visible);
  return !ranges.empty() && std::ranges::none_of(ranges, [&](const auto& range) {
    return range.first <= index && index <= range.second;
  });
}

}  // namespace

std::string sample_rows(const Devices& devices) {
  std::string rows;
  const int64_t time = wall_clock_ns();
  for (const Device& device : devices) {
    rows += fmt::format("{},{},{},{},{}", time, csv_field(host_name()), device.index,
                        csv_field(printable(device.name)), device.health_name());
    for (const Reading value :
         {device.utilization, scaled(device.memory_used, 1 / kMiB),
          scaled(device.memory_total, 1 / kMiB), device.temperature, device.alert_temperature,
          device.power, device.frequency, device.ecc_uncorrected})
      rows += value ? fmt::format(",{:.7g}", *value) : ",";
    rows += '\n';
  }
  return rows;
}

void append_samples(const std::string& path, const std::string& rows, size_t limit) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const std::string text = std::string(size == 0 ? record::kDevicesHeader : "") + rows;
  if (!file || !write_all(file.get(), text)) fail_errno(path, "write");
  if (size + text.size() > limit) thin_out(path, size + text.size());
}

std::vector<job::Finding> findings_of(Input& samples,
                                      const std::map<std::string, std::string>& visible,
                                      job::Roster& roster,
                                      std::map<std::string, int64_t>& use_by_host) {
  const std::map<int64_t, DeviceLog> logs = read_logs(samples);
  const auto busy =
      std::ranges::count_if(logs, [](const auto& entry) { return entry.second.use() >= 50; });
  std::vector<job::Finding> findings;
  for (const auto& [index, log] : logs) {
    add_findings(log, index, busy, findings);
    const auto list = visible.find(log.host);
    if (log.is_unused() || (list != visible.end() && is_hidden(list->second, index)))
      roster.unused_devices.emplace(log.host, index);
  }
  add_throttling(logs, findings);
  std::vector<double> uses;
  for (const auto& [index, log] : logs) {
    if (log.recent_use.back() && !roster.unused_devices.contains({log.host, index}))
      uses.push_back(std::clamp(*log.recent_use.back(), 0.0, 100.0));
  }
  if (!uses.empty())
    use_by_host[logs.begin()->second.host] =
        std::llround(std::reduce(uses.begin(), uses.end()) / static_cast<double>(uses.size()));
  for (job::Finding& finding : findings) finding.source = {samples.path()};
  return findings;
}

}  // namespace sonde::devices
