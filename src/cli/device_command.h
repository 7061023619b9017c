// What the commands that ask the devices share.
#pragma once

#include <unistd.h>

#include "base/error.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "devices/read/survey.h"

namespace sonde::cli {

class DeviceCommand : public Command {
 public:
  int run() final {
    if (!operands.empty()) throw UsageError(name + " takes no operands");
    check_seconds("--timeout", patience_s);
    const int status = run_with_devices();
    // A library's destructor would wait for the call that is stuck in it.
    if (survey_ && survey_->has_stuck_thread()) _exit(status);
    return status;
  }

 protected:
  virtual int run_with_devices() = 0;

  Option timeout_option() {
    return {"--timeout", &patience_s, "SECONDS", "How long a device may take (default: 10)"};
  }

  devices::Survey& survey() {
    return survey_ ? *survey_ : survey_.emplace(devices::Seconds(patience_s.value_or(10)));
  }

  void say_what_was_looked_for() {
    print_note("no accelerator was found. It looked for:");
    for (const std::string& attempt : survey().attempts()) print_note("  " + attempt);
  }

  std::optional<double> patience_s;

 private:
  std::optional<devices::Survey> survey_;
};

}  // namespace sonde::cli
