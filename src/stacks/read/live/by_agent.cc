#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "base/file.h"
#include "base/task_state.h"
#include "record/reader.h"
#include "record/request.h"
#include "stacks/read/live/routes.h"

namespace sonde::stacks {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSilence = 2s;
constexpr auto kLongestAnswer = 10s;
constexpr auto kAskAgainAfter = 400ms;
constexpr uint64_t kRequestBit = uint64_t{1} << (record::kRequestSignal - 1);

// Higher is safer to interrupt; 0 must not be. Where the call is private, the wait channel tells.
int fitness(const Task& task) {
  const std::string_view channel = task.thread.wait_channel.data();
  const char state = task.thread.state;
  if ((state != 'R' && state != 'S') || (task.blocked_signals & kRequestBit) != 0 ||
      awaits_signal(task.call, channel)) {
    return 0;
  }
  if (is_cut_short(task.call) || channel.ends_with("pipe_write") || channel.starts_with("sk_")) {
    return 1;
  }
  if (channel.starts_with("futex")) return 4;
  return state == 'S' && task.call.pc == 0 ? 2 : 3;
}

// The file into which the agent writes. A late agent finds it gone, and does nothing.
class Answer {
 public:
  Answer(int pid, const std::string& folder, bool takes_values)
      : ticket_((std::random_device()() & ~record::kAsksForValues) |
                (takes_values ? record::kAsksForValues : 0) | 1),
        path_(fmt::format("{}/{}{}", folder, record::kAnswerPrefix, ticket_)),
        file_(open(path_.c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
    struct stat owner = {};
    if (file_ && stat(fmt::format("/proc/{}", pid).c_str(), &owner) == 0) {
      [[maybe_unused]] const int ignored = fchown(file_.get(), owner.st_uid, -1);
    }
  }
  Answer(const Answer&) = delete;
  ~Answer() {
    if (file_) unlink(path_.c_str());
  }

  bool exists() const { return static_cast<bool>(file_); }
  uint32_t ticket() const { return ticket_; }
  bool has_begun() const { return lseek(file_.get(), 0, SEEK_END) > 0; }
  std::string content() const { return try_read_file(path_).value_or(""); }

  bool is_whole() const {
    struct {
      record::RecordHeader header;
      record::SnapshotEnd end;
    } last;
    const off_t at = lseek(file_.get(), 0, SEEK_END) - static_cast<off_t>(sizeof last);
    return pread(file_.get(), &last, sizeof last, at) == sizeof last &&
           last.header.type == record::Type::snapshot_end &&
           last.header.checksum == record::checksum(bytes_of(last.end));
  }

 private:
  uint32_t ticket_;
  std::string path_;
  Descriptor file_;
};

void ask(int pid, const std::vector<Task>& tasks, uint32_t ticket) {
  const auto best = std::ranges::max_element(tasks, {}, fitness);
  if (best == tasks.end() || fitness(*best) == 0) return;
  const siginfo_t request = record::make_request(ticket, best->call);
  syscall(SYS_rt_tgsigqueueinfo, pid, best->thread.tid, record::kRequestSignal, &request);
}

bool await(int pid, const std::vector<Task>& tasks, const Answer& answer) {
  const auto start = std::chrono::steady_clock::now();
  auto asked = start;
  ask(pid, tasks, answer.ticket());
  for (auto now = start; !answer.is_whole(); now = std::chrono::steady_clock::now()) {
    const bool has_begun = answer.has_begun();
    if (now - start > (has_begun ? kLongestAnswer : kLongestSilence)) return false;
    if (!has_begun && now - asked > kAskAgainAfter) {
      const std::vector<Task> current = read_tasks(pid);
      if (current.empty()) return false;
      ask(pid, current, answer.ticket());
      asked = now;
    }
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

// The agent knows threads by the ids of its own namespace, and not what its own thread was doing.
void copy_thread(Bytes payload, const std::vector<Task>& tasks, record::Writer& out) {
  Cursor cursor(payload);
  auto thread = cursor.read<record::Thread>();
  const auto task = std::ranges::find(tasks, thread.tid, &Task::own_tid);
  if (task != tasks.end()) {
    thread.tid = task->thread.tid;
    thread.state = task->thread.state;
    thread.wait_channel = task->thread.wait_channel;
  }
  out.add(thread, {cursor.bytes(cursor.remaining())});
}

}  // namespace

std::string agent_folder(int pid, const std::string& hint) {
  if ((status_signals(proc_file(pid, "status"), "SigCgt") & kRequestBit) == 0 ||
      proc_file(pid, "maps").find(record::kAgentName) == std::string::npos) {
    return {};
  }
  const std::string block = proc_file(pid, "environ");
  const std::string_view folder = record::find_variable(block, record::kFolderVariable);
  return folder.empty() ? hint : fmt::format("/proc/{}/root{}", pid, folder);
}

std::optional<std::string> snapshot_by_agent(int pid, const std::string& folder,
                                             const std::vector<Task>& tasks, bool takes_values,
                                             record::Writer& out) {
  if (std::ranges::all_of(tasks, [](const Task& task) { return task.thread.state == 'T'; })) {
    return "a stopped process cannot answer";
  }
  const Answer answer(pid, folder, takes_values);
  if (!answer.exists()) return fmt::format("its run folder cannot be written: {}", strerror(errno));
  if (!await(pid, tasks, answer)) return "its agent did not answer";
  const std::string content = answer.content();
  Warnings ignored;
  for (const record::Record& record : record::read_records(folder, as_bytes(content), ignored)) {
    if (record.type == record::Type::thread) {
      copy_thread(record.payload, tasks, out);
    } else if (record.type != record::Type::process) {
      out.append(record.type, record.payload, {});
    }
  }
  return std::nullopt;
}

}  // namespace sonde::stacks
