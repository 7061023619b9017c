#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/system.h"
#include "base/text.h"
#include "cli/device_command.h"
#include "cli/smi_changes.h"
#include "devices/analyze/monitor.h"
#include "devices/write/exports.h"
#include "launch/device_sampler.h"

namespace sonde::cli {
namespace {

using devices::Devices;

// Draws over the last frame, and leaves the terminal's modes alone, so that any signal may end it.
std::string on_screen(const std::string& frame, const winsize& size) {
  std::vector<std::string_view> lines = split_lines(frame);
  if (size.ws_row > 1 && lines.size() >= size.ws_row) lines.resize(size.ws_row - 1);
  std::string text = "\x1b[H";
  for (const std::string_view line : lines) text.append(line) += "\x1b[K\n";
  return text + "\x1b[J";
}

class Smi : public DeviceCommand {
 public:
  Smi() {
    name = "smi";
    summary = "Show, watch and control the accelerators of every vendor";
    operands_help = "[-- COMMAND...]  with -m: run at an alarm, with the device, sensor and value";
    takes_program = true;
    options = {
        {"-i,--id", &ids_, "SET", "Only these devices, as in 0,2-3"},
        {"-l,--list", &list_, "", "List the devices"},
        {"-q,--query", &query_, "", "Show all that is known of them"},
        {"-c,--cluster", &parts_.cluster, "N", "Only this cluster"},
        {"-p,--pci", &parts_.pci, "", "Only the PCI link"},
        {"--task", &parts_.tasks, "", "Only the running tasks"},
        {"--query-npu,--query-gpu", &fields_, "FIELD[,FIELD...]", "Print these fields"},
        {"--format", &format_, "csv[,noheader][,nounits]", "The form of those fields"},
        {"-g,--get", &get_, "", "Show --voltage, --freq or --temperature"},
        {"-v,--voltage", &voltage_, "", "The voltages"},
        {"--json", &json_, "", "Print one JSON object"},
        {"--prometheus", &prometheus_, "", "Print Prometheus's text format"},
        {"--check", &check_, "", "Exit with 3 if a device is unhealthy or an alarm was raised"},
        {"--watch", &watch_, "", "A live view with history; with another view, repeat that"},
        {"--interval", &interval_s_, "SECONDS", "For --watch and -m (default: 1)"},
        {"--count", &count_, "N", "For --watch and -m: stop after this many looks"},
        timeout_option(),
        {"--version", &version_, "", "Print the version"},
        {"--sample-into", &samples_, "FILE", "Sample until stdin ends, as sonde run does"}};
    changes_.add_to(*this);
  }

 private:
  int run_with_devices() override {
    if (version_) return print_result("sonde " SONDE_VERSION "\n"), kDone;
    check_usage();
    if (!samples_.empty()) return launch::sample_devices(samples_, interval()), kDone;
    if (survey().size() == 0) return report_none();
    if (!json_) print_warnings(survey().warnings());
    if (changes_.are_asked()) {
      changes_.make(survey(), look().at(0));
      return kDone;
    }
    if (changes_.monitor) require_alarms();
    if (csv_) print_result(csv_->header());
    const int64_t looks = count_.value_or(watch_ || changes_.monitor ? INT64_MAX : 1);
    for (int64_t i = 0; i < looks; ++i) {
      if (i > 0) std::this_thread::sleep_for(interval());
      print_result(view(look()));
    }
    return check_ && (is_unhealthy_ || monitor_.has_rung()) ? kFound : kDone;
  }

  void check_usage() {
    check_seconds("--interval", interval_s_);
    if (count_ && *count_ < 1) throw UsageError("--count takes a positive number");
    changes_.check(get_);
    query_ |= parts_.cluster || parts_.pci || parts_.tasks;
    get_ |= voltage_;
    if (!fields_.empty()) csv_.emplace(fields_, format_);
    if (fields_.empty() && !format_.empty()) throw UsageError("--format needs --query-npu");
    if (std::ranges::count(std::array{list_, query_, get_, json_, prometheus_, csv_.has_value(),
                                      changes_.monitor || changes_.are_asked()},
                           true) > 1)
      throw UsageError("these options ask for several things; give one");
    const auto ranges = parse_number_set(ids_);
    if (ranges.empty() != ids_.empty()) throw UsageError("-i takes devices such as 0 or 0,2-3");
    for (const auto& [first, last] : ranges) {
      for (int64_t i = 0; i <= std::min<int64_t>(last - first, 4096); ++i)
        indexes_.push_back(first + i);
    }
    if ((changes_.are_asked() || get_) && indexes_.size() != 1)
      throw UsageError("this needs one device, as in -i 0");
  }

  int report_none() {
    if (json_) print_result(devices::devices_json({}, survey().attempts()));
    if (!json_) say_what_was_looked_for();
    return changes_.are_asked() || changes_.monitor || !ids_.empty() ? kFailed
           : check_                                                  ? kFound
                                                                     : kDone;
  }

  void require_alarms() {
    for (const devices::Device& device : look()) {
      if (devices::Monitor::watches(device.index)) return;
    }
    fail("no alarm is set; set one as in: sonde smi -m -i 0 --temperature=85");
  }

  devices::Seconds interval() const { return devices::Seconds(interval_s_.value_or(1)); }

  Devices look() {
    Devices seen = survey().read(devices::Depth::full, indexes_);
    for (const devices::Device& device : seen)
      is_unhealthy_ |=
          device.health != devices::Health::ok && device.health != devices::Health::denied;
    return seen;
  }

  std::string view(const Devices& seen) {
    if (list_) return list_text(seen);
    if (query_) return query_text(seen, parts_);
    if (get_) return sensors(seen[0]);
    if (csv_) return csv_->rows(seen);
    if (json_) return devices_json(seen, survey().warnings());
    if (prometheus_) return prometheus_text(seen);
    if (watch_) return frame(seen);
    return changes_.monitor ? monitor_.check(seen) : summary_text(seen, SONDE_VERSION);
  }

  std::string sensors(const devices::Device& device) const {
    const bool is_all = !voltage_ && !changes_.frequency && !changes_.temperature;
    return (is_all || voltage_ ? voltage_text(device) : "") +
           (is_all || changes_.frequency ? frequency_text(device) : "") +
           (is_all || changes_.temperature ? temperature_text(device) : "");
  }

  std::string frame(const Devices& seen) {
    history_.add(seen);
    if (std::string lines = monitor_.check(seen); !lines.empty()) last_alarms_ = std::move(lines);
    winsize size = {};
    const bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    const std::string text =
        fmt::format("{}  {}\n{}{}", printable(host_name()), timestamp("%T.").substr(0, 8),
                    last_alarms_, history_.text(size.ws_col > 0 ? size.ws_col : 80));
    return is_terminal ? on_screen(text, size) : text;
  }

  std::string ids_, fields_, format_, samples_;
  bool list_ = false, query_ = false, get_ = false, voltage_ = false;
  bool json_ = false, prometheus_ = false, check_ = false, watch_ = false, version_ = false;
  devices::QueryParts parts_;
  std::optional<double> interval_s_;
  std::optional<int64_t> count_;
  SmiChanges changes_;

  std::vector<int64_t> indexes_;
  std::optional<devices::CsvQuery> csv_;
  devices::History history_;
  devices::Monitor monitor_;
  std::string last_alarms_;
  bool is_unhealthy_ = false;
};

}  // namespace

Command& smi_command() { return the<Smi>(); }

}  // namespace sonde::cli
