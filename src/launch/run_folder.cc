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
#include "launch/link/folder_link.h"
#include "record/writer.h"
#include "stacks/analyze/findings.h"
#include "stacks/read/inputs.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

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

enum class Outcome : uint8_t { good, failed, running };

Outcome outcome_of(const std::string& folder) {
  Warnings ignored;
  const stacks::Inputs inputs = stacks::read_run_folder(folder, ignored);
  if (stacks::may_be_running(inputs.processes)) return Outcome::running;
  const auto has_failed = [](const stacks::Process& process) {
    const record::Job* job = process.supervision ? &process.supervision->job : nullptr;
    return process.has_crashed() ||
           (job != nullptr && (job->wait_status != 0 || job->timed_out != 0));
  };
  return inputs.errors.empty() && std::ranges::none_of(inputs.processes, has_failed)
             ? Outcome::good
             : Outcome::failed;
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

class FolderSearch {
 public:
  FolderSearch(const JobIdentity& identity, const std::vector<std::string>& command)
      : identity_(identity), command_(command) {}

  // Absent if the path is taken by something else. Ranks that find it in use must all go to the
  // same other one, also if it comes free while they start.
  std::optional<JobFile> take(const std::string& path) const {
    std::string folder = path;
    while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    const std::string other = fmt::format("{}.job-{:08x}", folder, identity_.key);
    const auto join_either = [&] {
      return try_join(other) ? other : try_join(folder) ? folder : "";
    };
    if (const std::string joined = join_either(); !joined.empty()) return JobFile(joined, command_);
    make_directories(directory_of(folder));
    const FolderLock lock(folder);
    if (const std::string joined = join_either(); !joined.empty()) return JobFile(joined, command_);
    std::error_code error;
    if (!is_run_folder(folder) && fs::exists(folder, error) &&
        (!is_directory(folder) || !fs::is_empty(folder, error)))
      return std::nullopt;
    if (!make_room(folder)) {
      folder = identity_.has_peers && make_room(other)
                   ? other
                   : fmt::format("{}-{}", dated(folder), getpid());
      print_note(fmt::format("another job is using {}; this one uses {}", path, folder));
    }
    return create(folder);
  }

  std::optional<JobFile> take_temporary(const std::string& why) const {
    std::error_code error;
    std::string folder = fs::temp_directory_path(error) / "sonde.data.XXXXXX";
    try {
      if (error || mkdtemp(folder.data()) == nullptr) fail_errno(folder, "create");
      JobFile file = create(folder);
      print_warning(fmt::format("{}; the run folder is {} instead", why, folder));
      return file;
    } catch (const Error&) {
      rmdir(folder.c_str());
      print_warning(why + "; TMPDIR has no room either, so the job runs without sonde");
      return std::nullopt;
    }
  }

 private:
  // A seat is taken once. If it has been before, the folder is from another start.
  bool take_seat(const std::string& folder) const {
    const std::string path =
        join_path(folder, std::string(record::kPresencePrefix) + identity_.seat);
    return static_cast<bool>(
        Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  }

  // An order to end the job may be left from a start in which this rank never came.
  bool try_join(const std::string& folder) const {
    return identity_.has_peers &&
           try_read_file(join_path(folder, record::kMarkerName)) == identity_.marker &&
           !is_regular_file(join_path(folder, std::string(record::kClaimPrefix) + "timeout")) &&
           take_seat(folder);
  }

  // False if a job may still be running there.
  static bool make_room(const std::string& folder) {
    if (!is_run_folder(folder)) return true;
    const Outcome outcome = outcome_of(folder);
    if (outcome != Outcome::running) move_aside(folder, outcome);
    return outcome != Outcome::running;
  }

  JobFile create(const std::string& folder) const {
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
      fail_errno(folder, "create the run folder");
    try {
      FolderLink::prepare(folder);
      take_seat(folder);
      write_atomically(join_path(folder, record::kMarkerName), identity_.marker, 0600);
    } catch (const Error&) {
      // Without its marker, the next run would take it for the user's.
      std::error_code ignored;
      for (const auto& file : fs::directory_iterator(folder, ignored)) fs::remove(file, ignored);
      throw;
    }
    return {folder, command_};
  }

  const JobIdentity& identity_;
  const std::vector<std::string>& command_;
};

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

std::optional<JobFile> prepare_run_folder(const std::string& path, const JobIdentity& identity,
                                          const std::vector<std::string>& command) {
  const FolderSearch search(identity, command);
  try {
    if (std::optional<JobFile> file = search.take(path)) return file;
  } catch (const Error& error) {
    return search.take_temporary(error.what());
  }
  fail("{}: it exists and is no run folder; name a new or empty folder with -o", path);
}

JobFile::JobFile(const std::string& folder, const std::vector<std::string>& command)
    : folder_(folder),
      path_(join_path(folder, record::process_file_name(host_name(), getpid()))),
      identity_{wall_clock_ns(), getpid(), getppid(), own_rank().number, 0, own_rank().launcher},
      command_(command) {
  write({}, {}, {});
}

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
