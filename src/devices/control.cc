#include "devices/control.h"

#include "base/file.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

// What the vendor cannot do. Empty for alarms, which sonde raises itself for every vendor.
std::string_view action_of(Operation::Kind kind) {
  using enum Operation::Kind;
  switch (kind) {
    case soc_voltage: return "set the soc voltage";
    case mac_voltage: return "set the mac voltage";
    case frequency: return "set this frequency";
    case shutdown_threshold: return "set the shutdown threshold";
    case reset: return "reset a device";
    case startup: return "start a device up";
    case upgrade: return "upgrade the firmware";
    case mcu_upgrade: return "upgrade the MCU firmware";
    default: return "";
  }
}

// `context` starts the message.
void require_idle(const Device& device, bool is_forced, std::string_view context = "") {
  if (!device.tasks) {
    if (is_forced) return;
    fail("{}device {} does not tell whether tasks run on it; --force goes on all the same", context,
         device.index);
  }
  std::vector<int64_t> pids;
  for (const Task& task : *device.tasks) pids.push_back(task.pid);
  if (!pids.empty()) {
    fail("{}device {} is in use by {}; end its tasks first", context, device.index,
         numbered("pid", pids));
  }
}

void check_reach_of_reset(Survey& survey, const Device& device, bool is_forced, Step& step) {
  const std::vector<Device> reached = survey.read_reach_of_reset(device);
  if (reached.empty()) return;
  std::vector<int64_t> indexes;
  for (const Device& other : reached) indexes.push_back(other.index);
  const std::string also = "also resets " + numbered("device", indexes);
  for (const Device& other : reached)
    require_idle(other, is_forced,
                 fmt::format("a reset of device {} {}, and ", device.index, also));
  step.description += ", which " + also;
}

}  // namespace

std::vector<Step> plan_control(Survey& survey, const Device& device,
                               const std::vector<Operation>& operations, bool is_forced) {
  using enum Operation::Kind;
  std::vector<Step> steps;
  for (Operation operation : operations) {
    const bool is_upgrade = operation.kind == upgrade || operation.kind == mcu_upgrade;
    // An absolute path cannot be mistaken for an option.
    if (is_upgrade) operation.text = real_path(operation.text);
    std::vector<Step> planned = survey.plan(device, operation);
    if (const std::string_view action = action_of(operation.kind);
        planned.empty() && !action.empty())
      fail("device {}: the {} back end cannot {}", device.index, device.backend, action);
    if (is_upgrade && !is_regular_file(operation.text)) fail("{}: no such file", operation.text);
    if (is_upgrade || operation.kind == reset) require_idle(device, is_forced);
    if (operation.kind == reset) check_reach_of_reset(survey, device, is_forced, planned.back());
    steps.insert(steps.end(), planned.begin(), planned.end());
  }
  return steps;
}

}  // namespace sonde::devices
