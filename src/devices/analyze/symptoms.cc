#include "devices/analyze/symptoms.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "base/csv.h"
#include "base/text.h"
#include "devices/read/kernel_log.h"
#include "devices/xid.h"

namespace sonde::devices {
namespace {

constexpr size_t kFewestBusySamples = 5;

Reading typical_of(std::vector<double> values) {
  if (values.size() < kFewestBusySamples) return std::nullopt;
  std::ranges::sort(values);
  return values[values.size() / 2];
}

int64_t whole(double reading) { return std::llround(std::clamp(reading, 0.0, 1e18)); }

// One device through a run.
struct DeviceLog {
  static constexpr size_t kRecent = 10;

  std::string name;
  std::string host;
  std::string health;
  std::string problem;
  std::string logged_event;
  bool was_well = false;
  Reading first_ecc, last_ecc;
  Reading first_link_errors, last_link_errors;
  Reading xid;
  Reading hottest, alert;
  Reading total_memory, highest_use, highest_memory;
  std::deque<Reading> recent_memory, recent_use;
  std::vector<double> busy_frequencies, busy_temperatures;
  size_t busy_samples = 0;
  std::map<std::string, size_t, std::less<>> slowed_samples;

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
    if (!first_ecc) first_ecc = last_ecc;
    last_link_errors = std::max(last_link_errors, number(7));
    if (!first_link_errors) first_link_errors = last_link_errors;
    if (number(8)) xid = number(8);
    if (number(0) < 50) return;
    ++busy_samples;
    if (number(6) > 0) busy_frequencies.push_back(std::min(*number(6), 1e6));
    if (number(3)) busy_temperatures.push_back(*number(3));
    ++slowed_samples[std::string(table.cell(columns[9]))];
  }

  // What held its clock down for a fifth of its work or more; empty if nothing did.
  std::string_view slowed_by() const {
    for (const std::string_view reason : {kByHeat, kByHardware, kByPowerLimit}) {
      const auto count = slowed_samples.find(reason);
      if (busy_samples >= kFewestBusySamples && count != slowed_samples.end() &&
          count->second * 5 >= busy_samples)
        return reason;
    }
    return "";
  }

  job::Finding finding(int64_t index, job::Kind kind,
                       std::vector<job::Argument> arguments = {}) const {
    return {kind, {.host = host, .program = name, .device = index}, std::move(arguments)};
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
             name = table.column({"name"}), health = table.column({"health"}),
             problem = table.column({"problem"}), event = table.column({"logged event"});
  std::vector<std::optional<size_t>> columns;
  for (const char* column : {"utilization", "memory used MiB", "memory total MiB", "temperature C",
                             "alert temperature C", "uncorrected ECC errors", "frequency MHz",
                             "link errors", "Xid", "slowed by"})
    columns.push_back(table.column({column}));
  std::map<int64_t, DeviceLog> logs;
  while (table.next()) {
    if (table.row().size() < table.header().size()) continue;
    DeviceLog& log = logs[parse_integer(table.cell(device)).value_or(0)];
    log.host = table.cell(host);
    log.health = table.cell(health);
    log.problem = table.cell(problem);
    if (!table.cell(event).empty()) log.logged_event = table.cell(event);
    log.was_well |= log.health == "ok";
    if (!table.cell(name).empty()) log.name = table.cell(name);
    log.add(table, columns);
  }
  return logs;
}

job::Finding xid_finding(const DeviceLog& log, int64_t index) {
  const job::Argument number = {"xid", whole(*log.xid)};
  const Xid xid = xid_of(whole(*log.xid));
  if (xid.blame == Xid::Blame::device) {
    return log.finding(index, job::Kind::device_broke,
                       {number, {"part", job::nested({fmt::format("xid.{}", xid.part)})}});
  }
  return log.finding(
      index,
      xid.blame == Xid::Blame::code ? job::Kind::device_kernel_fault : job::Kind::device_event,
      {number});
}

job::Finding logged_finding(const DeviceLog& log, int64_t index) {
  if (log.logged_event == kUncorrectable)
    return log.finding(index, job::Kind::device_broke, {{"part", job::nested({"xid.hardware"})}});
  return log.logged_event == kPageFault
             ? log.finding(index, job::Kind::device_kernel_fault,
                           {{"event", job::nested({"xid.page-fault"})}})
             : log.finding(index, job::Kind::device_event, {{"event", job::nested({"xid.reset"})}});
}

void add_findings(const DeviceLog& log, int64_t index, int64_t busy_devices,
                  std::vector<job::Finding>& findings) {
  using job::Kind;
  const auto add = [&](Kind kind, std::vector<job::Argument> arguments = {}) {
    findings.push_back(log.finding(index, kind, std::move(arguments)));
  };
  // Every link repeats a transfer now and then.
  constexpr double kManyLinkErrors = 100;
  if (log.xid) findings.push_back(xid_finding(log, index));
  if (!log.logged_event.empty()) findings.push_back(logged_finding(log, index));
  if (log.health == "lost") add(log.was_well ? Kind::device_lost : Kind::device_gone_before);
  if (log.health == "silent") add(log.was_well ? Kind::device_silent : Kind::device_gone_before);
  if (log.health == "faulty") add(Kind::device_faulty, {{"problem", log.problem}});
  if (log.last_ecc > log.first_ecc)
    add(Kind::device_ecc, {{"errors", whole(*log.last_ecc - *log.first_ecc)}});
  if (const double errors = log.last_link_errors.value_or(0) - log.first_link_errors.value_or(0);
      errors >= kManyLinkErrors)
    add(Kind::device_link_errors, {{"errors", whole(errors)}});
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
  std::map<std::string, Reading> fastest;
  for (const auto& [index, log] : logs)
    fastest[log.name] = std::max(fastest[log.name], typical_of(log.busy_frequencies));
  for (const auto& [index, log] : logs) {
    const Reading frequency = typical_of(log.busy_frequencies);
    const std::string_view reason = log.slowed_by();
    const job::Argument why = {
        "reason", job::nested({reason.empty() ? "" : fmt::format("slowed-by.{}", reason)})};
    if (frequency >= 1 && frequency <= scaled(fastest[log.name], 0.85)) {
      findings.push_back(log.finding(
          index, job::Kind::device_throttled,
          {{"frequency", whole(*frequency)}, {"usual", whole(*fastest[log.name])}, why}));
    } else if (reason == kByHeat || reason == kByHardware) {
      // A device at full load is at its power limit by design.
      findings.push_back(log.finding(index, job::Kind::device_slowed, {why}));
    }
  }
}

// Against the hottest of its like, since those in the back of a server are warmer in any case.
void add_hotter(const std::map<int64_t, DeviceLog>& logs, std::vector<job::Finding>& findings) {
  constexpr double kLeastLead = 15;
  std::map<std::string, std::vector<std::pair<double, int64_t>>> models;
  for (const auto& [index, log] : logs) {
    if (const Reading degrees = typical_of(log.busy_temperatures))
      models[log.name].emplace_back(*degrees, index);
  }
  for (auto& [name, like] : models) {
    std::ranges::sort(like, std::greater());
    if (like.size() < 3 || like[0].first - like[1].first < kLeastLead) continue;
    const auto [degrees, index] = like[0];
    findings.push_back(
        logs.at(index).finding(index, job::Kind::device_hotter,
                               {{"degrees", whole(degrees)}, {"usual", whole(like[1].first)}}));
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
  add_hotter(logs, findings);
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
