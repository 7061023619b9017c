// The commands that read a timeline.
#include <unistd.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/trace_command.h"
#include "trace/analyze/query.h"
#include "trace/analyze/summary_cache.h"
#include "trace/write/detail_json.h"
#include "trace/write/detail_text.h"
#include "trace/write/dump.h"
#include "trace/write/summary_json.h"
#include "trace/write/summary_text.h"

namespace sonde::cli {
namespace {

class Summary : public TraceCommand {
 public:
  Summary()
      : TraceCommand("summary", "Total a trace's calls, kernels and copies, and say why it is slow",
                     {{"--json", &json_, "", "Print one JSON object"},
                      {"--all", &everything_, "", "Show every row, and whole names"},
                      {"--diff", &before_, "BEFORE", "Show what has changed since this run"}}) {}

  int run() override {
    trace::Summary result = summary_of(paths());
    if (before_.empty()) {
      print(result, result.warnings);
    } else {
      const trace::SummaryDiff diff = diff_summaries(summary_of({before_}), std::move(result));
      print(diff, diff.after.warnings);
    }
    return kDone;
  }

 private:
  trace::Summary summary_of(const std::vector<std::string>& inputs) const {
    trace::Timeline timeline(inputs);
    const auto make = [&] { return summarize(load(timeline), selection); };
    return selection.is_all() ? cached_summary(timeline, make) : make();
  }

  void print(const auto& result, const std::vector<std::string>& warnings) const {
    if (json_) return print_result(summary_json(result));
    print_result(
        summary_text(result, Style::for_stream(STDOUT_FILENO), everything_ ? SIZE_MAX : 15));
    print_warnings(warnings);
  }

  bool json_ = false;
  bool everything_ = false;
  std::string before_;
};

class Detail : public TraceCommand {
 public:
  Detail()
      : TraceCommand("detail", "Show each kernel's counters by core, and what bounds it",
                     {{"--sub-module", &choice_.modules, "LIST",
                       "Of DEFAULT, VME, MTE, MME, PAL, MCU, MEMORY and MEMORY-COL; or ALL"},
                      {"--kernel", &choice_.kernel, "REGEX", "Only these kernels"},
                      {"--all", &choice_.has_every_launch, "", "Show every launch, however many"},
                      {"--json", &json_, "", "Print one JSON object"}}) {}

  int run() override {
    check(choice_);
    trace::Timeline timeline(paths());
    const trace::Store& store = load(timeline);
    if (!json_) print_warnings(store.catalog().warnings);
    const trace::Detail result = detail(store, selection, choice_);
    print_result(json_ ? detail_json(result)
                       : detail_text(result, Style::for_stream(STDOUT_FILENO)));
    return kDone;
  }

 private:
  trace::DetailOptions choice_;
  bool json_ = false;
};

class Dump : public TraceCommand {
 public:
  Dump()
      : TraceCommand("dump", "Print a trace as Chrome's JSON, which Perfetto opens",
                     {{"--csv", &csv_, "", "Print its kernels as CSV instead"}}) {}

  int run() override {
    trace::Timeline timeline(paths());
    const trace::Store& store = load(timeline);
    if (csv_) {
      dump_kernels(store, [&](uint64_t i) { return selection.has(store, i); }, print_result);
    } else {
      dump_json(store, selection, print_result);
    }
    print_warnings(store.catalog().warnings);
    return kDone;
  }

 private:
  bool csv_ = false;
};

class Query : public TraceCommand {
 public:
  Query()
      : TraceCommand(
            "query", "Run SQL on a trace's events, kernels, apis, copies and ranges",
            {{"--json", &json_, "", "Print one JSON object"}, {"--csv", &csv_, "", "Print CSV"}}) {
    operands_help = "SQL " + operands_help;
  }

  int run() override {
    // Either order will do.
    const auto statement = std::ranges::find_if(operands, [](const std::string& word) {
      return word != "-" && access(word.c_str(), F_OK) != 0;
    });
    if (statement == operands.end())
      throw UsageError("give a query, such as 'select name, count(*) from kernels group by 1'");
    const std::string sql = std::move(*statement);
    operands.erase(statement);
    trace::Timeline timeline(paths());
    const trace::Store& store = load(timeline);
    json_ ? print_json(store, sql) : print_tables(store, sql);
    return kDone;
  }

 private:
  void print_json(const trace::Store& store, const std::string& sql) const {
    JsonWriter out(print_result);
    out.begin_object().key("rows").begin_array();
    query(store, selection, sql, [&](const Table& part) { part.write_rows(out); });
    out.end_array().key("warnings").value(store.catalog().warnings).end_object().finish();
  }

  void print_tables(const trace::Store& store, const std::string& sql) const {
    bool is_first = true;
    query(store, selection, sql, [&](const Table& part) {
      print_result(csv_ ? part.csv(std::exchange(is_first, false))
                        : part.text(Style::for_stream(STDOUT_FILENO)));
    });
    print_warnings(store.catalog().warnings);
  }

  bool json_ = false;
  bool csv_ = false;
};

}  // namespace

Command& trace_summary_command() { return the<Summary>(); }
Command& trace_detail_command() { return the<Detail>(); }
Command& trace_dump_command() { return the<Dump>(); }
Command& trace_query_command() { return the<Query>(); }

}  // namespace sonde::cli
