#include "launch/run_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/peers.h"
#include "record/writer.h"
#include "stacks/read/inputs.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The same for all ranks of one start of a job.
std::string marker_text() {
  std::string text = fmt::format("sonde run folder {}\n", record::kVersion);
  if (own_rank().number < 0) return text;
  for (const char* name : {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "PMIX_NAMESPACE",
                           "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "TORCHELASTIC_RUN_ID",
                           "TORCHELASTIC_RESTART_COUNT"}) {
    // Under mpirun, the first node's ranks are in no Slurm step and the others are.
    if (name == std::string_view("SLURM_STEP_ID") && !environment("OMPI_COMM_WORLD_RANK").empty())
      continue;
    if (!environment(name).empty()) text += fmt::format("{}={}\n", name, environment(name));
  }
  return text;
}

// A folder as a lock, since making one is atomic on network file systems too.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder) : path_(folder + ".lock") {
    auto deadline = std::chrono::steady_clock::now() + kStaleAfter;
    int64_t seen = 0;
    while (mkdir(path_.c_str(), 0700) != 0) {
      if (errno != EEXIST) {
        path_.clear();  // The parent is read-only; the folder itself may still be usable.
        return;
      }
      struct stat status = {};
      stat(path_.c_str(), &status);
      const int64_t stamp = status.st_mtim.tv_sec ^ status.st_mtim.tv_nsec;
      if (std::exchange(seen, stamp) != stamp)
        deadline = std::chrono::steady_clock::now() + kStaleAfter;
      if (std::chrono::steady_clock::now() > deadline && rmdir(path_.c_str()) != 0 &&
          errno != ENOENT) {
        fail_errno(path_, "remove this stale lock");
      }
      std::this_thread::sleep_for(5ms);
    }
  }
  FolderLock(const FolderLock&) = delete;
  ~FolderLock() { rmdir(path_.c_str()); }

 private:
  static constexpr auto kStaleAfter = 10s;
  std::string path_;
};

// A rank joins once. If it has been here before, the folder is from an earlier start.
bool claim_rank(const std::string& folder) {
  const std::string claim = presence_file(folder);
  return own_rank().number >= 0 &&
         Descriptor(open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

// MPICH gives a job no id, so its marker is also that of a `sonde run` without a rank.
bool try_join(const std::string& folder) {
  return try_read_file(join_path(folder, record::kMarkerName)) == marker_text() &&
         !is_regular_file(join_path(folder, record::presence_name(-1))) && claim_rank(folder);
}

enum class Outcome : uint8_t { good, failed, running };

Outcome outcome_of(const std::string& folder) {
  Warnings ignored;
  const stacks::Inputs inputs = stacks::read_run_folder(folder, ignored);
  Outcome outcome = inputs.errors.empty() ? Outcome::good : Outcome::failed;
  for (const stacks::Process& process : inputs.processes) {
    const record::Job* job = process.supervision ? &process.supervision->job : nullptr;
    if (process.has_crashed() || (job != nullptr && (job->wait_status != 0 || job->timed_out != 0)))
      outcome = Outcome::failed;
    if (job != nullptr && job->wait_status < 0 && process.host == host_name() &&
        *process.pid != getpid() &&
        real_path(fmt::format("/proc/{}/exe", *process.pid)) == real_path("/proc/self/exe")) {
      return Outcome::running;
    }
  }
  return outcome;
}

std::string dated(const std::string& folder) { return folder + timestamp(".%Y%m%d-%H%M%S."); }

void move_aside(const std::string& folder, Outcome outcome) {
  std::string target = folder + ".old";
  std::error_code error;
  if (outcome == Outcome::good && is_run_folder(target)) fs::remove_all(target, error);
  if (outcome != Outcome::good || fs::exists(target, error)) target = dated(folder);
  if (rename(folder.c_str(), target.c_str()) != 0) fail_errno(folder, "move the earlier run aside");
  if (outcome == Outcome::failed) print_note("the earlier, failed run is kept in " + target);
}

void create(const std::string& folder) {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    fail_errno(folder, "create the run folder");
  Peers::prepare(folder);
  try {
    write_atomically(join_path(folder, record::kMarkerName), marker_text(), 0600);
  } catch (const Error&) {
    // Without its marker, the next run would take it for the user's.
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator(folder, ignored)) fs::remove(file, ignored);
    throw;
  }
  claim_rank(folder);
}

// Empty if the path is taken by something else.
std::string take(const std::string& path) {
  std::string folder = path;
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (try_join(folder)) return folder;
  make_directories(directory_of(folder));
  const FolderLock lock(folder);
  if (try_join(folder)) return folder;
  std::error_code error;
  if (is_run_folder(folder)) {
    const Outcome outcome = outcome_of(folder);
    if (outcome == Outcome::running && own_rank().number < 0) {
      folder = dated(folder);
      print_note(fmt::format("another job is using {}; this one uses {}", path, folder));
    } else {
      move_aside(folder, outcome);
    }
  } else if (fs::exists(folder, error) && (!is_directory(folder) || !fs::is_empty(folder, error))) {
    return {};
  }
  create(folder);
  return folder;
}

std::string take_temporary(const std::string& why) {
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "sonde.data.XXXXXX";
  try {
    if (error || mkdtemp(folder.data()) == nullptr) fail_errno(folder, "create");
    create(folder);
    print_warning(fmt::format("{}; the run folder is {} instead", why, folder));
    return folder;
  } catch (const Error&) {
    print_warning(why + "; TMPDIR has no room either, so the job runs without sonde");
    return {};
  }
}

std::string visible_devices() {
  for (const char* name : job::kVisibleDevicesVariables) {
    if (std::string list = environment(name); !list.empty()) return list;
  }
  return {};
}

}  // namespace

bool is_run_folder(const std::string& path) {
  return is_regular_file(join_path(path, record::kMarkerName));
}

std::string presence_file(const std::string& folder) {
  return join_path(folder, record::presence_name(own_rank().number));
}

std::string prepare_run_folder(const std::string& path) {
  try {
    if (std::string folder = take(path); !folder.empty()) return folder;
  } catch (const Error& error) {
    return take_temporary(error.what());
  }
  fail("{}: it exists and is no run folder; name a new or empty folder with -o", path);
}

JobFile::JobFile(const std::string& folder, const std::vector<std::string>& command)
    : path_(join_path(folder, record::process_file_name(host_name(), getpid()))),
      identity_{wall_clock_ns(), getpid(), getppid(), own_rank().number, 0, own_rank().launcher},
      command_(command) {}

void JobFile::write(const record::Job& job, record::Watch watch,
                    const std::vector<record::Idle>& idle) {
  record::Writer writer;
  writer.introduce(identity_, host_name(), command_[0], command_);
  writer.add(record::PlacementRecord{record::own_placement()});
  writer.add(job);
  watch.written_ns = wall_clock_ns();
  writer.add(watch,
             {record::terminated(stacks::pid_space()), record::terminated(visible_devices())});
  const size_t fixed_size = writer.content().size();
  for (const record::Idle& stretch : idle) writer.add(stretch);
  try {
    write_atomically(path_, writer.content(), 0600);
  } catch (const Error& error) {
    // A full disk still takes these bytes in their old place. Without them the job would seem lost.
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (file && write_all(file.get(), std::string_view(writer.content()).substr(0, fixed_size)))
      return;
    if (!std::exchange(has_failed_, true)) print_warning(error.what());
  }
}

}  // namespace sonde::launch
