#include "verdict/run.h"

#include "base/parallel.h"
#include "comm/analyze/findings.h"
#include "comm/analyze/own_findings.h"
#include "comm/analyze/ras_findings.h"
#include "comm/analyze/record_findings.h"
#include "comm/read/flight_dump.h"
#include "comm/read/own_flights.h"
#include "comm/read/records.h"
#include "devices/analyze/symptoms.h"
#include "logs/analyze/findings.h"
#include "logs/read/scanner.h"
#include "logs/read/sources.h"
#include "record/layout.h"
#include "stacks/analyze/findings.h"
#include "stacks/resolve/python_frames.h"
#include "stacks/resolve/variables.h"
#include "stacks/saved_variables.h"
#include "trace/analyze/findings.h"
#include "trace/read/formats.h"
#include "verdict/content.h"
#include "verdict/exceptions.h"
#include "verdict/kernels.h"
#include "verdict/memory.h"
#include "verdict/missing.h"
#include "verdict/outlived.h"

namespace sonde::verdict {

// The files of a run, by the reader that takes them.
struct Run::Files {
  std::vector<File> dumps;
  std::vector<std::pair<File, bool>> flights;  // And whether the user named it.
  std::vector<File> records;
  std::vector<File> launches;
  std::vector<File> own_flights;
  std::vector<File> answers;  // Of NCCL's RAS.
  std::vector<File> logs;
  std::vector<File> traces;
  std::vector<File> foreign_traces;
  std::vector<File> samples;
  std::vector<File> systems;
  std::vector<File> names;
  std::vector<File> variables;
  std::vector<File> missing;
  std::vector<File> profiles;  // With their slices.
  std::vector<File> heaps;
  std::vector<File> companions;  // What belongs beside a log or a trace.
  bool dumps_only = false;
  std::vector<std::string>& errors;

  bool add_found(const File& file) { return add_found(file, content_of(file, dumps_only)); }

  // False if no reader takes it.
  bool add_found(const File& file, Content content) {
    const std::string& name = file.name();
    const record::Part part = record::part_of(base_name(name));
    if (content == Content::dump) return take(dumps, file);
    if (add_record(file, part)) return true;
    if (stacks::has_dump_name(name)) return take(dumps, file);
    if (content == Content::flight) {
      flights.emplace_back(file, false);
      return true;
    }
    if (dumps_only) return false;
    if (name.ends_with(record::kTimesSuffix) || name.ends_with(record::kTextsSuffix))
      companions.push_back(file);
    if (part == record::Part::trace) return take(traces, file);
    if (part == record::Part::devices) return take(samples, file);
    if (trace::has_trace_name(name) && trace::is_surely_trace(file))
      return take(foreign_traces, file);
    return logs::has_log_name(name) && take(logs, file);
  }

  void add_named(const File& file) {
    const std::string head = file.head(4096);
    const record::Part part = record::part_of(base_name(file.name()));
    if (add_record(file, part)) return;
    if (dumps_only ? comm::may_be_flight(head) : comm::looks_like_flight(head)) {
      flights.emplace_back(file, true);
    } else if (dumps_only || stacks::has_dump_name(file.name()) || stacks::has_dump_content(file)) {
      take(dumps, file);
    } else if (part == record::Part::trace || part == record::Part::devices) {
      take(part == record::Part::trace ? traces : samples, file);
    } else if (trace::is_surely_trace(file)) {
      take(foreign_traces, file);
    } else if (logs::is_binary(head) && !head.starts_with("\xff\xfe")) {
      errors.push_back(file.name() +
                       ": it is neither UTF-8 text, nor a dump or an archive of a known kind");
    } else {
      take(logs, file);
      if (const std::string times = file.name() + std::string(record::kTimesSuffix);
          is_regular_file(times))
        companions.emplace_back(times);
    }
  }

  // False if it holds nothing for any reader, and gave no error.
  bool add_packed(const std::string& path, bool is_named) {
    const auto is_wanted = [](const std::string& name) {
      return stacks::has_dump_name(name) || !logs::has_data_name(name);
    };
    const size_t known_errors = errors.size();
    bool has_any = false;
    for (const File& file : unpack(path, errors, is_wanted)) {
      const bool is_itself = is_named && file.name() == path;
      if (is_itself) add_named(file);
      has_any |= is_itself || add_found(file);
    }
    return has_any || errors.size() > known_errors;
  }

  bool add_folder(const std::string& folder, Warnings& warnings) {
    std::vector<std::string> found = list_files(folder, warnings, stacks::kVendorFolderPrefix);
    std::erase_if(found, [](const std::string& name) {
      const bool is_in_hidden_folder = (name.starts_with('.') && name.find('/') != name.npos) ||
                                       directory_of(name).find("/.") != name.npos;
      // sonde's own bundle repeats a verdict, and is no evidence.
      return is_in_hidden_folder || name.ends_with(".report.tar.gz");
    });
    const std::vector<Content> contents = contents_of(folder, found, dumps_only);
    bool has_any = false;
    for (size_t i = 0; i < found.size(); ++i) {
      const std::string path = join_path(folder, found[i]);
      has_any |= has_packed_name(path) ? add_packed(path, false) : add_found(path, contents[i]);
    }
    return has_any;
  }

  bool add_record(const File& file, record::Part part) {
    if (part == record::Part::comm) return take(records, file);
    if (part == record::Part::launches) return take(launches, file);
    if (part == record::Part::names) return take(names, file);
    if (part == record::Part::variables) return take(variables, file);
    if (part == record::Part::missing) return take(missing, file);
    if (part == record::Part::heap) return take(heaps, file);
    if (part == record::Part::system) return take(systems, file);
    if (part == record::Part::profile || file.name().ends_with(record::kSlicesSuffix))
      return take(profiles, file);
    if (part == record::Part::flight) return take(own_flights, file);
    return part == record::Part::ras && take(answers, file);
  }

  static bool take(std::vector<File>& list, const File& file) {
    list.push_back(file);
    return true;
  }
};

namespace {

constexpr size_t kLargestVariablesFile = size_t{1} << 30;

logs::Recorded recorded_ending(const std::vector<job::Finding>& findings,
                               const job::Roster& roster) {
  const auto has = [&](job::Kind kind) {
    return std::ranges::count(findings, kind, &job::Finding::kind) > 0;
  };
  if (!has(job::Kind::job_failed)) return logs::Recorded::nothing;
  const bool is_lone_exit = roster.ranks.size() <= 1 &&
                            (has(job::Kind::exited) || has(job::Kind::raised)) &&
                            !has(job::Kind::crashed) && !has(job::Kind::aborted);
  return is_lone_exit ? logs::Recorded::lone_exit : logs::Recorded::failure;
}

template <typename Read>
void attempt(std::vector<std::string>& errors, const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    errors.emplace_back(error.what());
  }
}

}  // namespace

Run::Run(const std::vector<std::string>& paths, const RunOptions& options, Warnings& warnings)
    : paths_(options.paths) {
  if (!options.rule_files.empty())
    rules_ = std::make_unique<logs::Rules>(options.rule_files, warnings);
  Files files{.dumps_only = options.dumps_only, .errors = errors_};
  for (const std::string& path : paths) {
    if (options.are_records) {
      files.add_found(path);
    } else if (!(is_directory(path) ? files.add_folder(path, warnings)
                                    : files.add_packed(path, true))) {
      errors_.push_back(path + (options.dumps_only ? ": no run folder and no dump is in this folder"
                                                   : ": no records, dumps or logs are there"));
    }
  }
  const auto names = options.names ? options.names : std::make_shared<SavedNames>();
  for (const File& file : files.names) names->offer(file);
  paths_.names = names;
  stacks::Resolver resolver(paths_, warnings);
  stacks::Inputs dumps = stacks::read_dumps(files.dumps, resolver, warnings, options.executable);
  for (const File& file : files.variables) {
    attempt(errors_, [&] {
      restore_variables(file.name(), file.read(kLargestVariablesFile).bytes, dumps.processes,
                        warnings);
    });
  }
  add_stacks(std::move(dumps), resolver, options, warnings);
  add(find_missing(files.missing, stacks_));
  add_records(files, warnings);
  add_flights(files);
  const auto add_kernels = [&] {
    explain_kernels(files.launches, stacks_, resolver, findings_, errors_, warnings);
  };
  if (options.dumps_only) {
    add_exceptions(options, warnings);
    add_kernels();
    return;
  }
  if (!options.reads_logs) files.logs = files.traces = files.foreign_traces = {};
  for (const auto* list : {&files.traces, &files.foreign_traces}) {
    for (const File& file : *list) {
      if (is_regular_file(file.name())) traces_.push_back(file.name());
    }
  }
  add_logs(files, options, warnings);
  add_exceptions(options, warnings);
  add_samples(files, warnings);
  has_outlived_stacks_ = drop_outlived_positions(*this, findings_);
  add_kernels();
  explain_memory(*this, files.heaps, findings_, warnings);
  profiles_ = std::move(files.profiles);
  heaps_ = std::move(files.heaps);
}

Run::Run(stacks::Inputs&& inputs, const RunOptions& options, Warnings& warnings) {
  stacks::Resolver resolver(options.paths, warnings);
  if (!options.analysis.interpreter_frames)
    std::ranges::for_each(inputs.processes, stacks::skip_interpreter);
  add_stacks(std::move(inputs), resolver, options, warnings);
}

bool Run::has_dumps() const {
  return !stacks_.processes.empty() || !stacks_.supervisors.empty() || !flights_.empty() ||
         !records_.mpi.empty();
}

void Run::add_stacks(stacks::Inputs inputs, stacks::Resolver& resolver, const RunOptions& options,
                     Warnings& warnings) {
  std::ranges::move(inputs.errors, std::back_inserter(errors_));
  resolver.resolve(inputs.processes);
  for (stacks::Process& process : inputs.processes) {
    if (!options.analysis.reads_values) process.values.reset();
  }
  stacks::read_variables(inputs.processes, resolver);
  stacks_ = stacks::analyze(std::move(inputs.processes), options.analysis);
  add_warnings(stacks_, warnings);
  findings_ = stacks::findings_of(stacks_);
}

void Run::add_records(const Files& files, Warnings& warnings) {
  const comm::Records& records = records_ = comm::read_records(files.records, errors_, warnings);
  comm::SiteResolver sites(paths_, warnings);
  comm::add_findings(comm::PendingCalls(comm::last_job(records.mpi, roster(), warnings)), sites,
                     findings_);
  // The dumps that the job has written show the same, and more.
  if (!files.flights.empty()) return;
  own_flights_ =
      comm::read_own_flights(files.own_flights, records.queues, roster(), errors_, warnings);
  comm::add_findings(own_flights_, findings_);
  for (const File& file : files.answers) {
    attempt(errors_, [&] { add(comm::findings_of(comm::read_ras(file), roster())); });
  }
}

void Run::add_flights(const Files& files) {
  std::vector<std::optional<comm::Flight>> found(files.flights.size());
  std::vector<std::vector<std::string>> errors(found.size());
  parallel_for(found.size(), [&](size_t i) {
    attempt(errors[i], [&] {
      const auto& [file, is_named] = files.flights[i];
      const std::string path(without_compression(file.name()));
      found[i] = comm::parse_flight(path, as_text(file.read(comm::kLargestFlight).bytes),
                                    comm::rank_in_name(path));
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
  if (!rules_) rules_ = std::make_unique<logs::Rules>(options.rule_files, warnings);
  std::map<std::string_view, File> companions;
  for (const File& file : files.companions) companions.emplace(file.name(), file);
  logs::Scanner scanner(*rules_, {}, warnings);
  for (const File& file : log_files_ = files.logs) {
    const auto times = companions.find(file.name() + std::string(record::kTimesSuffix));
    scanner.read_file(file,
                      times != companions.end() ? std::optional(times->second) : std::nullopt);
  }
  std::ranges::copy(scanner.errors(), std::back_inserter(errors_));
  logs_ = diagnose(scanner.finish(logs::read_baseline(options.baseline, *rules_, warnings)),
                   *rules_, roster(), recorded_ending(findings_, roster()));
  if (roster().hosts.empty()) stacks_.roster.counted_restarts = logs_.failed_runs;
  stacks_.roster.has_output = !logs_.scan.files.empty();
  find_kernel_source(logs_, options.paths, warnings);
  add(logs::findings_of(logs_, *rules_, roster()));
}

void Run::add_exceptions(const RunOptions& options, Warnings& warnings) {
  if (std::ranges::count(findings_, job::Kind::raised, &job::Finding::kind) == 0) return;
  if (!rules_) rules_ = std::make_unique<logs::Rules>(options.rule_files, warnings);
  interpret_exceptions(*rules_, roster(), findings_);
}

void Run::add_samples(const Files& files, Warnings& warnings) {
  constexpr size_t kLargestSystemFile = size_t{64} << 20;
  for (const File& file : files.systems)
    attempt(errors_,
            [&] { system_.read(file.name(), file.read(kLargestSystemFile).bytes, warnings); });
  std::map<std::string, std::string> visible;
  for (const stacks::Process& supervisor : stacks_.supervisors) {
    const std::string& own = supervisor.supervision->visible_devices;
    const auto [list, is_new] = visible.try_emplace(supervisor.host, own);
    if (!is_new) list->second = own.empty() || list->second.empty() ? "" : list->second + ',' + own;
  }
  for (const File& file : files.samples) {
    attempt(errors_, [&] {
      Input input(file);
      add(devices::findings_of(input, visible, stacks_.roster, device_use_));
      has_samples_ = true;
    });
  }
  for (const File& file : files.traces) {
    attempt(errors_, [&] {
      add(trace::findings_of(trace::Recording(file, files.companions), roster()));
      has_samples_ = true;
    });
  }
}

void Run::add(std::vector<job::Finding> findings) {
  std::ranges::move(findings, std::back_inserter(findings_));
}

}  // namespace sonde::verdict
