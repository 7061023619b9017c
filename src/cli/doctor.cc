#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/table.h"
#include "cli/command.h"
#include "launch/machine.h"

namespace sonde::cli {
namespace {

class Doctor : public Command {
 public:
  Doctor() {
    name = "doctor";
    summary = "Check what sonde can use here, and the usual faults of an installation";
    operands_help = "none";
    options = {{"--json", &json_, "", "Print one JSON object"},
               {"--check", &check_, "", "Exit with 3 if there is a problem"}};
  }

  int run() override {
    if (!operands.empty()) throw UsageError("doctor takes no operands");
    constexpr const char* kStatuses[] = {"ok", "absent", "problem"};
    Table table{"", "", {"status", "name", "detail", "remedy"}};
    bool has_problem = false;
    for (const launch::Check& check : launch::check_machine()) {
      table.rows.push_back(
          {std::string(kStatuses[check.status]), check.name, check.detail, check.remedy});
      has_problem |= check.status == launch::Check::problem;
    }
    print_result(json_ ? dump({{"checks", table.json()}, {"warnings", Json::array()}}) + '\n'
                       : table.text(Style::for_stream(STDOUT_FILENO)));
    return check_ && has_problem ? kFound : kDone;
  }

 private:
  bool json_ = false;
  bool check_ = false;
};

}  // namespace

Command& doctor_command() { return the<Doctor>(); }

}  // namespace sonde::cli
