#include "launch/job.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/program.h"
#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/supervisor.h"
#include "record/values.h"

namespace sonde::launch {
namespace {

Environment recording_environment(const JobOptions& options, const std::string& folder) {
  Environment variables = agent_environment(folder, {.comm = options.records_comm,
                                                     .launches = options.records_launches,
                                                     .memory = options.profiles_memory,
                                                     .trace = options.trace.has_value()});
  if (options.dumps_device_core) variables.merge(device_core_environment(folder));
  std::string ranks;
  for (const auto& [first, last] : options.ranks) ranks += fmt::format(" {} {}", first, last);
  variables[record::kProfileVariable] = variables[record::kTraceVariable] = "";
  // An outer `sonde run` may have set it.
  if (options.profiles_memory || !environment(record::kHeapVariable).empty())
    variables[record::kHeapVariable] = options.profiles_memory ? "1" + ranks : "";
  if (const auto& profile = options.profile) {
    variables[record::kProfileVariable] =
        fmt::format("{} {} {:d} {} {}{}", profile->period_ns, static_cast<int>(profile->clock),
                    profile->wall, profile->start_ns, profile->end_ns, ranks);
  }
  if (const auto& trace = options.trace) {
    variables.merge(tracer_environment());
    if (options.traces_hip) variables.merge(hip_tracer_environment());
    if (options.traces_ascend) variables.merge(ascend_tracer_environment());
    if (options.has_counters) variables[record::kCountersVariable] = "1";
    variables[record::kTraceVariable] = fmt::format(
        "{} {:d} {} {}{}", trace->limit, trace->cpu_time, trace->start_ns, trace->end_ns, ranks);
  }
  return variables;
}

// A stream that is closed stays so for the job, and none of sonde's files may take its number.
void hold_closed_streams() {
  int fd = 0;
  while (fd >= 0 && fd <= STDERR_FILENO) fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
  close(fd);
}

// It may be rebuilt before the job ends, and its names are saved only then.
Descriptor hold_program(const std::string& command, symbols::SearchPaths& paths) {
  const std::string path = real_path(find_program(command));
  Descriptor file(is_regular_file(path) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  if (file) paths.held = {path, fmt::format("/proc/self/fd/{}", file.get())};
  return file;
}

// Ranks cannot agree on an id that one of them makes up.
LinkOptions link_options(const JobOptions& options, const JobIdentity& identity,
                         const std::string& folder) {
  LinkOptions links{folder,
                    options.store,
                    identity.id,
                    {identity.key, identity.seat, FolderLink(folder).read_board().epoch}};
  links.shares_values = options.shares_values;
  if (own_rank().number < 0)
    links.seat.name += fmt::format("-{:08x}", record::checksum(as_bytes(real_path(folder))));
  if (!links.store || !links.job_id.empty()) return links;
  if (identity.has_peers) {
    print_warning(
        "the launcher gives this job no id, so the store is not used; give all ranks the same "
        "--job");
    links.store.reset();
  } else {
    links.job_id = fmt::format("{:08x}", identity.key);
    print_note("in the store, this is the job " + links.job_id);
  }
  return links;
}

}  // namespace

int run_job(JobOptions options) {
  hold_closed_streams();
  // For the agent, and for whoever takes the job's snapshots from outside.
  if (!options.records_values) setenv(record::kNoValuesVariable, "1", 1);
  const Descriptor program = hold_program(options.command[0], options.paths);
  const JobIdentity identity(options.job_id);
  auto output = options.stall_s || options.log || !options.progress.empty()
                    ? std::make_unique<OutputWatch>(options.progress)
                    : nullptr;
  // A closed stream or 'ulimit -f' must cost only what could not be written.
  const IgnoredSignals ignored({SIGPIPE, SIGXFSZ});
  std::optional<JobFile> file = prepare_run_folder(options.folder, identity, options.command);
  if (!file) {
    ignored.restore();
    become_program(options.command);
    fail_errno(options.command[0], "start");
  }
  const std::string& folder = file->folder();
  if (const std::string why = options.has_agent ? why_agent_cannot_load(options.command[0]) : "";
      !why.empty())
    print_warning(why + ", so the agent cannot load and a crash in it will not be recorded");
  Environment variables =
      options.has_agent ? recording_environment(options, folder) : Environment();
  if (options.log) variables.merge(log_environment(folder));
  const bool shares_log = identity.has_peers && own_rank().number < 0;
  const std::string log =
      (shares_log ? record::host_prefix(host_name()) : "") + record::output_name(own_rank().number);
  if (output) output->open(options.log ? join_path(folder, log) : "");
  return Supervisor(options, link_options(options, identity, folder), *file, output.get(),
                    variables, ignored)
      .run();
}

}  // namespace sonde::launch
