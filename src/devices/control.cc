#include "devices/control.h"

#include "base/file.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

constexpr std::string_view kActions[] = {
    "set the soc voltage",        "set the mac voltage",  "set this frequency",
    "set the shutdown threshold", "save the settings",    "reset a device",
    "start a device up",          "upgrade the firmware", "upgrade the MCU firmware"};

void require_idle(const Device& device, bool is_forced) {
  if (!device.tasks) {
    if (is_forced) return;
    fail("device {} does not tell whether tasks run on it; --force goes on all the same",
         device.index);
  }
  std::vector<int64_t> pids;
  for (const Task& task : *device.tasks) pids.push_back(task.pid);
  if (!pids.empty())
    fail("device {} is in use by {}; end its tasks first", device.index, numbered("pid", pids));
}

}  // namespace

std::vector<Step> plan_control(const Survey& survey, const Device& device,
                               const std::vector<Operation>& operations, bool is_forced) {
  using enum Operation::Kind;
  std::vector<Step> steps;
  for (Operation operation : operations) {
    const bool is_upgrade = operation.kind == upgrade || operation.kind == mcu_upgrade;
    // An absolute path cannot be mistaken for an option.
    if (is_upgrade) operation.text = real_path(operation.text);
    const std::vector<Step> planned = survey.plan(device, operation);
    if (planned.empty()) {
      fail("device {}: the {} back end cannot {}", device.index, device.backend,
           kActions[static_cast<size_t>(operation.kind)]);
    }
    if (is_upgrade && !is_regular_file(operation.text)) fail("{}: no such file", operation.text);
    if (is_upgrade || operation.kind == reset) require_idle(device, is_forced);
    steps.insert(steps.end(), planned.begin(), planned.end());
  }
  return steps;
}

}  // namespace sonde::devices
