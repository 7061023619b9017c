#include <unistd.h>

#include "cli/command.h"
#include "comm/read/records.h"
#include "comm/write/report.h"
#include "record/layout.h"
#include "verdict/run.h"

namespace sonde::cli {
namespace {

class Comm : public Command {
 public:
  Comm() {
    name = "comm";
    summary = "Show who sent what to whom, who waited, and what is still pending";
    operands_help = "[DIR...]  run folders, or archives of them (default: sonde.data)";
    options = {{"--json", &json_, "", "Print one JSON object"},
               {"--top", &rows_, "N", "Rows in each table (default: 20)"},
               {"--all", &all_, "", "All rows"}};
    search_.add_to(*this);
  }

  int run() override {
    if (rows_.value_or(1) < 1) throw UsageError("--top takes a positive number");
    if (operands.empty()) operands.emplace_back(record::kDefaultFolder);
    const verdict::Run run(operands, {.paths = search_.paths(), .dumps_only = true}, warnings_);
    for (const std::string& error : run.errors()) warnings_.add(error);
    const std::vector<comm::Flight>& flights =
        run.flights().empty() ? run.own_flights() : run.flights();
    if (run.records().mpi.empty() && flights.empty()) {
      print_warnings(warnings_.list());
      fail(
          "{}: no communication is on record. sonde run records MPI, NCCL, RCCL, HCCL and "
          "PyTorch's collectives, unless --no-comm is given",
          operands[0]);
    }
    comm::SiteResolver sites(run.paths(), warnings_);
    const comm::PendingCalls pending(last_job(run.records().mpi, run.roster(), warnings_));
    const comm::Report report{sum_up(run.records().mpi, sites), pending, comm::view_groups(flights),
                              sites};
    print_result(json_ ? report_json(report, warnings_)
                       : report_text(report, Style::for_stream(STDOUT_FILENO),
                                     all_ ? SIZE_MAX : rows_.value_or(20)));
    if (!json_) print_warnings(warnings_.list());
    return kDone;
  }

 private:
  bool json_ = false;
  bool all_ = false;
  std::optional<int64_t> rows_;
  SearchOptions search_;
  Warnings warnings_;
};

}  // namespace

Command& comm_command() { return the<Comm>(); }

}  // namespace sonde::cli
