#include "verdict/run.h"

#include "base/parallel.h"
#include "comm/analyze/findings.h"
#include "comm/read/flight_dump.h"
#include "devices/samples.h"
#include "logs/analyze/findings.h"
#include "stacks/analyze/findings.h"
#include "trace/analyze/findings.h"

namespace sonde::verdict {

// The files of a run, by the reader that takes them.
struct Run::Files {
  std::vector<std::string> dumps;
  std::vector<std::pair<std::string, bool>> flights;  // And whether the user named it.
  std::vector<std::string> logs;
  std::vector<std::string> traces;
  std::vector<std::string> samples;
  bool dumps_only = false;

  // False if no reader takes it.
  bool add_found(const std::string& path) {
    const record::Part part = record::part_of(base_name(path));
    if (stacks::has_dump_name(path)) return take(dumps, path);
    if (part == record::Part::foreign && comm::rank_in_name(path) &&
        comm::looks_like_flight(read_head(path, 4096))) {
      flights.emplace_back(path, false);
      return true;
    }
    if (dumps_only) return false;
    if (part == record::Part::trace) return take(traces, path);
    if (part == record::Part::devices) return take(samples, path);
    return logs::has_log_name(path) && take(logs, path);
  }

  void add_named(const std::string& path) {
    const std::string head = read_head(path, 4096);
    const record::Part part = record::part_of(base_name(path));
    if (dumps_only ? comm::may_be_flight(head) : comm::looks_like_flight(head)) {
      flights.emplace_back(path, true);
    } else if (dumps_only || stacks::has_dump_name(path) || stacks::has_dump_content(path)) {
      take(dumps, path);
    } else {
      take(part == record::Part::trace     ? traces
           : part == record::Part::devices ? samples
                                           : logs,
           path);
    }
  }

  bool add_folder(const std::string& folder, Warnings& warnings) {
    bool has_any = false;
    for (const std::string& name : list_files(folder, warnings, stacks::kVendorFolderPrefix)) {
      const bool is_in_hidden_folder = (name.starts_with('.') && name.find('/') != name.npos) ||
                                       directory_of(name).find("/.") != name.npos;
      if (!is_in_hidden_folder) has_any |= add_found(join_path(folder, name));
    }
    return has_any;
  }

  static bool take(std::vector<std::string>& list, const std::string& path) {
    list.push_back(path);
    return true;
  }
};

namespace {

template <typename Read>
void attempt(std::vector<std::string>& errors, const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    errors.emplace_back(error.what());
  }
}

}  // namespace

Run::Run(const std::vector<std::string>& paths, const RunOptions& options, Warnings& warnings) {
  if (!options.rule_files.empty()) rules_ = std::make_unique<logs::Rules>(options.rule_files);
  Files files{.dumps_only = options.dumps_only};
  for (const std::string& path : paths) {
    if (!is_directory(path)) {
      files.add_named(path);
    } else if (!files.add_folder(path, warnings)) {
      errors_.push_back(path + (options.dumps_only ? ": no run folder and no dump is in this folder"
                                                   : ": no records, dumps or logs are there"));
    }
  }
  stacks::Resolver resolver(options.paths, warnings);
  add_stacks(stacks::read_dumps(files.dumps, resolver, warnings, options.executable), resolver,
             options, warnings);
  add_flights(files);
  if (options.dumps_only) return;
  add_logs(files, options, warnings);
  add_samples(files);
}

Run::Run(stacks::Inputs&& inputs, const RunOptions& options, Warnings& warnings) {
  stacks::Resolver resolver(options.paths, warnings);
  add_stacks(std::move(inputs), resolver, options, warnings);
}

bool Run::has_dumps() const {
  return !stacks_.processes.empty() || !stacks_.supervisors.empty() || !flights_.empty();
}

void Run::add_stacks(stacks::Inputs inputs, stacks::Resolver& resolver, const RunOptions& options,
                     Warnings& warnings) {
  std::ranges::move(inputs.errors, std::back_inserter(errors_));
  resolver.resolve(inputs.processes);
  stacks_ = stacks::analyze(std::move(inputs.processes), options.analysis);
  add_warnings(stacks_, warnings);
  findings_ = stacks::findings_of(stacks_);
}

void Run::add_flights(const Files& files) {
  std::vector<std::optional<comm::Flight>> found(files.flights.size());
  std::vector<std::vector<std::string>> errors(found.size());
  parallel_for(found.size(), [&](size_t i) {
    attempt(errors[i], [&] {
      const auto& [path, is_named] = files.flights[i];
      found[i] = comm::parse_flight(path, read_file(path, comm::kLargestFlight));
      if (!found[i] && is_named) fail("{}: this data is no flight-recorder dump", path);
    });
  });
  for (size_t i = 0; i < found.size(); ++i) {
    std::ranges::move(errors[i], std::back_inserter(errors_));
    if (!found[i]) continue;
    stacks_.roster.ranks.add(found[i]->rank);
    flights_.push_back(std::move(*found[i]));
  }
  add(comm::findings_of(flights_));
}

void Run::add_logs(const Files& files, const RunOptions& options, Warnings& warnings) {
  if (files.logs.empty()) return;
  if (!rules_) rules_ = std::make_unique<logs::Rules>();
  logs::Scanner scanner(*rules_, {}, warnings);
  for (const std::string& path : files.logs) attempt(errors_, [&] { scanner.read_file(path); });
  logs_ = diagnose(scanner.finish(), *rules_, roster());
  stacks_.roster.has_output = !logs_.scan.files.empty();
  find_kernel_source(logs_, options.paths, warnings);
  add(logs::findings_of(logs_, *rules_, roster()));
}

void Run::add_samples(const Files& files) {
  std::map<std::string, std::string> visible;
  for (const stacks::Process& supervisor : stacks_.supervisors) {
    const std::string& own = supervisor.supervision->visible_devices;
    const auto [list, is_new] = visible.try_emplace(supervisor.host, own);
    if (!is_new) list->second = own.empty() || list->second.empty() ? "" : list->second + ',' + own;
  }
  for (const std::string& path : files.samples) {
    attempt(errors_, [&] {
      Input input(path);
      add(devices::findings_of(input, visible, stacks_.roster));
      has_samples_ = true;
    });
  }
  for (const std::string& path : files.traces) {
    attempt(errors_, [&] {
      add(trace::findings_of(trace::Recording(path), roster()));
      has_samples_ = true;
    });
  }
}

void Run::add(std::vector<job::Finding> findings) {
  std::ranges::move(findings, std::back_inserter(findings_));
}

}  // namespace sonde::verdict
