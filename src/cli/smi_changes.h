// The flags of `sonde smi` that change a device or its alarms.
#pragma once

#include "cli/command.h"
#include "devices/analyze/monitor.h"
#include "devices/read/survey.h"

namespace sonde::cli {

class SmiChanges {
 public:
  void add_to(Command& command);

  // Throws UsageError for a sub-option without its option.
  void check(bool is_getting) const;
  bool are_asked() const;

  void make(devices::Survey& survey, const devices::Device& device) const;

  // Under -g these two are flags.
  std::optional<std::string> frequency;
  std::optional<std::string> temperature;
  bool monitor = false;

 private:
  bool changes_alarms() const;
  std::vector<devices::Operation> operations() const;
  void add_monitor_settings(std::vector<devices::Operation>& operations) const;
  devices::Alarms changed_alarms(int64_t index) const;

  const std::vector<std::string>* alarm_command_ = nullptr;
  bool set_ = false, east_ = false, west_ = false;
  bool reset_ = false, startup_ = false, save_ = false;
  bool enable_ = false, disable_ = false;
  bool dry_run_ = false, force_ = false;
  std::optional<int64_t> vsoc_, vmac_, shutdown_, base_, offset_;
  std::optional<std::string> firmware_, mcu_firmware_;
};

}  // namespace sonde::cli
