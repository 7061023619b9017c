#include "devices/samples.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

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
struct Course {
  static constexpr size_t kRecent = 10;

  std::string title;
  std::string host;
  std::string health;
  bool was_well = false;
  Reading first_ecc, last_ecc;
  Reading hottest, alert;
  Reading total_memory, highest_use;
  std::deque<Reading> recent_memory, recent_use;

  void add(const CsvReader& table, const std::vector<std::optional<size_t>>& columns) {
    const auto number = [&](size_t i) { return parse_number(table.number(columns[i])); };
    const auto remember = [](std::deque<Reading>& recent, Reading value) {
      recent.push_back(value);
      if (recent.size() > kRecent) recent.pop_front();
    };
    remember(recent_use, number(0));
    remember(recent_memory, number(1));
    highest_use = std::max(highest_use, number(0));
    total_memory = std::max(total_memory, number(2));
    hottest = std::max(hottest, number(3));
    alert = std::max(alert, number(4));
    last_ecc = std::max(last_ecc, number(5));
    if (!first_ecc) first_ecc = last_ecc;
  }

  // The median, which the samples after the job's end do not move.
  Reading use() const {
    std::vector<Reading> sorted(recent_use.begin(), recent_use.end());
    std::ranges::sort(sorted);
    return sorted.size() < 3 ? std::nullopt : sorted[sorted.size() / 2];
  }
  Reading memory() const { return std::ranges::max(recent_memory); }
};

std::map<std::string, Course> read_courses(Input& input) {
  CsvReader table(input, {"time_ns"});
  const auto host = table.column({"host"}), device = table.column({"device"}),
             name = table.column({"name"}), health = table.column({"health"});
  std::vector<std::optional<size_t>> columns;
  for (const char* column : {"utilization", "memory used MiB", "memory total MiB", "temperature C",
                             "alert temperature C", "uncorrected ECC errors"})
    columns.push_back(table.column({column}));
  std::map<std::string, Course> courses;
  while (table.next()) {
    if (table.row().size() < table.header().size()) continue;
    Course& course = courses[fmt::format("{:>8}", table.cell(device))];
    course.host = table.cell(host);
    course.health = table.cell(health);
    course.was_well |= course.health == "ok";
    if (course.title.empty() || !table.cell(name).empty()) {
      course.title = fmt::format(
          "Device {}{} on {}", table.cell(device),
          table.cell(name).empty() ? "" : fmt::format(" ({})", table.cell(name)), course.host);
    }
    course.add(table, columns);
  }
  return courses;
}

void add_symptoms(const Course& course, size_t busy_devices, std::vector<Symptom>& symptoms) {
  const auto add = [&](bool is_grave, const std::string& text, const char* advice) {
    symptoms.push_back({is_grave, course.host, fmt::format("{} {}.", course.title, text), advice});
  };
  const char* const drain = "Take that node out of service, and check it with: sonde smi -q";
  // The job may never have used one that was gone before it began.
  const std::string when = course.was_well ? "" : " before the run";
  if (course.health == "lost") add(course.was_well, "was lost" + when, drain);
  if (course.health == "silent") add(course.was_well, "stopped answering" + when, drain);
  if (course.health == "faulty") add(false, "reported a fault", drain);
  if (course.last_ecc > course.first_ecc) {
    const auto count = static_cast<uint64_t>(std::min(*course.last_ecc - *course.first_ecc, 1e18));
    add(true, fmt::format("had {} during the run", counted(count, "uncorrected ECC error")), drain);
  }
  if (course.hottest >= course.alert.value_or(90))
    add(false, fmt::format("reached {:g} C", *course.hottest), "Check that node's cooling.");
  if (course.total_memory > 0 && course.memory() >= 0.95 * *course.total_memory) {
    add(false,
        fmt::format("had its memory nearly full: {:.0f} of {:.0f} MiB", *course.memory(),
                    *course.total_memory),
        "");
  }
  // A device that the job never used is idle too.
  const bool is_used =
      course.highest_use >= 50 || course.memory() > scaled(course.total_memory, 0.05);
  if (course.use() && course.use() <= 5 && is_used && busy_devices >= 2) {
    add(false, fmt::format("was idle while {} others were busy", busy_devices),
        "Look at the rank on the idle device: the others may be waiting for it.");
  }
}

}  // namespace

void append_samples(const std::string& path, const Devices& devices, size_t limit) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::string rows(size == 0 ? record::kDevicesHeader : "");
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
  if (!file || !write_all(file.get(), rows)) fail_errno(path, "write");
  if (size + rows.size() > limit) thin_out(path, size + rows.size());
}

std::vector<Symptom> find_symptoms(Input& samples) {
  const std::map<std::string, Course> courses = read_courses(samples);
  const auto busy =
      std::ranges::count_if(courses, [](const auto& entry) { return entry.second.use() >= 50; });
  std::vector<Symptom> symptoms;
  for (const auto& [device, course] : courses) add_symptoms(course, busy, symptoms);
  return symptoms;
}

std::vector<Symptom> find_symptoms(const std::string& folder, Warnings& warnings) {
  std::vector<Symptom> symptoms;
  if (!is_directory(folder)) return symptoms;
  for (const std::string& name : list_files(folder, warnings, ".")) {
    if (!name.ends_with(record::kDevicesSuffix)) continue;
    try {
      Input input(join_path(folder, name));
      std::ranges::move(find_symptoms(input), std::back_inserter(symptoms));
    } catch (const Error& error) {
      warnings.add(error.what());
    }
  }
  std::ranges::stable_partition(symptoms, &Symptom::is_grave);
  return symptoms;
}

}  // namespace sonde::devices
