#include "cli/smi_changes.h"

#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "devices/control.h"

namespace sonde::cli {
namespace {

int64_t number_for(const char* option, const std::string& text) {
  if (!parse_integer(text)) throw UsageError(fmt::format("{} takes a whole number", option));
  return *parse_integer(text);
}

}  // namespace

void SmiChanges::add_to(Command& command) {
  alarm_command_ = &command.program;
  command.options.insert(
      command.options.end(),
      {{"-s,--set", &set_, "", "Set --vsoc, --vmac or --freq"},
       {"--vsoc", &vsoc_, "MV", "The soc voltage"},
       {"--vmac", &vmac_, "MV", "The mac voltage"},
       {"--freq", &frequency, "[MHZ]", "The frequency"},
       {"--east", &east_, "", "With --freq: only the chip's east side"},
       {"--west", &west_, "", "With --freq: only its west side"},
       {"-r,--reset", &reset_, "", "Reset the device"},
       {"--startup", &startup_, "", "Start a device that its temperature has shut down"},
       {"-u,--upgrade", &firmware_, "FILE", "Upgrade its control firmware"},
       {"--mcu-upgrade", &mcu_firmware_, "FILE", "Upgrade its MCU firmware"},
       {"-m,--monitor", &monitor, "", "Set alarms; with no setting, watch for them"},
       {"--enable", &enable_, "", "Switch the alarms on"},
       {"--disable", &disable_, "", "Switch them off"},
       {"--temperature", &temperature, "[C]", "The temperature; with -m, that of the alarm"},
       {"--shutdown-threshold", &shutdown_, "C", "The temperature at which the device shuts down"},
       {"-b,--base", &base_, "MV", "The lowest voltage that raises no alarm"},
       {"-o,--offset", &offset_, "MV", "How far above the base it may be"},
       {"-S,--save", &save_, "", "Make the monitor's settings the default"},
       {"--dry-run", &dry_run_, "", "Check a change and show it, but do not make it"},
       {"--force", &force_, "", "Reset or upgrade a device that cannot list its tasks"}});
}

bool SmiChanges::changes_alarms() const {
  return enable_ || disable_ || shutdown_ || base_ || offset_ || (monitor && temperature) ||
         !alarm_command_->empty();
}

bool SmiChanges::are_asked() const { return set_ || changes_alarms() || !operations().empty(); }

void SmiChanges::check(bool is_getting) const {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw UsageError(message);
  };
  require(firmware_ != "" && mcu_firmware_ != "", "-u and --mcu-upgrade need a file");
  require(set_ || (!vsoc_ && !vmac_), "--vsoc and --vmac need -s");
  require(set_ || is_getting || !frequency, "--freq needs -s or -g");
  require(!set_ || vsoc_ || vmac_ || frequency, "-s needs --vsoc, --vmac or --freq");
  require((set_ && frequency) || (!east_ && !west_), "--east and --west need -s --freq");
  require(monitor || is_getting || !temperature, "--temperature needs -m or -g");
  require(monitor || !changes_alarms(), "the monitor's settings need -m");
  require(base_.has_value() == offset_.has_value(), "--base and --offset go together");
  require(!enable_ || !disable_, "--enable and --disable exclude each other");
  require(are_asked() || (!dry_run_ && !force_), "--dry-run and --force need a change");
}

std::vector<devices::Operation> SmiChanges::operations() const {
  using enum devices::Operation::Kind;
  std::vector<devices::Operation> all;
  if (vsoc_) all.push_back({soc_voltage, *vsoc_});
  if (vmac_) all.push_back({mac_voltage, *vmac_});
  if (set_ && this->frequency) {
    all.push_back({devices::Operation::Kind::frequency, number_for("--freq", *this->frequency),
                   east_ == west_ ? "" : (east_ ? "--east" : "--west")});
  }
  if (monitor) add_monitor_settings(all);
  if (save_) all.push_back({save});
  if (mcu_firmware_) all.push_back({mcu_upgrade, 0, *mcu_firmware_});
  if (firmware_) all.push_back({upgrade, 0, *firmware_});
  if (reset_) all.push_back({reset});
  if (startup_) all.push_back({startup});
  return all;
}

// A shutdown threshold is taken only while the monitor is on.
void SmiChanges::add_monitor_settings(std::vector<devices::Operation>& operations) const {
  using enum devices::Operation::Kind;
  if (enable_ || shutdown_) operations.push_back({monitor_on});
  if (shutdown_) operations.push_back({shutdown_threshold, *shutdown_});
  if (temperature)
    operations.push_back({temperature_alarm, number_for("--temperature", *temperature)});
  if (base_) operations.push_back({.kind = voltage_alarm, .value = *base_, .span = *offset_});
  if (disable_) operations.push_back({monitor_off});
}

devices::Alarms SmiChanges::changed_alarms(int64_t index) const {
  devices::Alarms alarms = devices::load_alarms(index);
  if (enable_ || disable_ || shutdown_) alarms.is_enabled = !disable_;
  if (temperature) {
    const int64_t degrees = number_for("--temperature", *temperature);
    devices::check_range("--temperature", degrees, 1, 150);
    alarms.temperature = degrees;
  }
  if (base_) {
    devices::check_range("--base", *base_, 0, 20000);
    devices::check_range("--offset", *offset_, 0, 20000);
    alarms.voltage_base = base_;
    alarms.voltage_offset = offset_;
  }
  if (!alarm_command_->empty()) alarms.command = *alarm_command_;
  return alarms;
}

void SmiChanges::make(devices::Survey& survey, const devices::Device& device) const {
  const std::vector<devices::Step> steps = plan_control(survey, device, operations(), force_);
  std::optional<devices::Alarms> alarms;
  if (changes_alarms() || save_) alarms = changed_alarms(device.index);
  for (const devices::Step& step : steps) {
    if (dry_run_) {
      print_result(printable("Would " + step.description) + '\n');
    } else {
      step.take();
      print_note("done: " + step.description);
    }
  }
  // Last, so that what the card has refused is not claimed.
  if (!alarms) return;
  if (!dry_run_) store_alarms(device.index, *alarms, devices::Shelf::current);
  if (!dry_run_ && save_) store_alarms(device.index, *alarms, devices::Shelf::saved);
  print_result((dry_run_ ? "Would set: " : "") + alarms_text(device.index, *alarms));
  if ((temperature || base_) && !enable_ && !disable_ && !shutdown_ &&
      !survey.plan(device, {devices::Operation::Kind::monitor_on}).empty())
    print_note(
        "the card's own monitor uses these values only while it is on; -m --enable does that");
}

}  // namespace sonde::cli
