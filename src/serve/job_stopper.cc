#include "serve/job_stopper.h"

#include <csignal>
#include <map>
#include <thread>

#include "base/task_state.h"
#include "stacks/read/live/process_table.h"

namespace sonde::serve {
namespace {

using namespace std::chrono_literals;

// 0 once it has ended.
int64_t start_time(int pid) {
  constexpr int kStartField = 22;
  const std::string status = stacks::proc_file(pid, "status");
  const std::string_view state = status_field(status, "State");
  const bool has_ended =
      state.empty() || (state[0] == 'Z' && status_field(status, "Threads") == "1");
  return has_ended ? 0 : stacks::stat_field(stacks::proc_file(pid, "stat"), kStartField);
}

// A launcher's ranks have process groups of their own, and outlive a script that is ended. So they
// are remembered while they have a parent, and those without one are known by their environment.
class Family {
 public:
  explicit Family(int supervisor) : supervisor_(supervisor), born_(start_time(supervisor)) {}

  // False if nobody is left.
  bool update() {
    std::erase_if(starts_,
                  [](const auto& entry) { return start_time(entry.first) != entry.second; });
    std::vector<int> roots =
        stacks::processes_with(record::kLauncherVariable, std::to_string(supervisor_));
    std::erase_if(roots, [&](int pid) { return start_time(pid) < born_; });
    for (const auto& [pid, start] : starts_) roots.push_back(pid);
    roots.push_back(supervisor_);
    for (const int root : roots) {
      add(root);
      for (const int pid : stacks::descendants_of(root)) add(pid);
    }
    return !starts_.empty();
  }

  void send(int signal) {
    update();
    for (const auto& [pid, start] : starts_) kill(pid, signal);
  }

 private:
  void add(int pid) {
    if (const int64_t start = start_time(pid); start != 0 && pid != supervisor_)
      starts_[pid] = start;
  }

  int supervisor_;
  int64_t born_;
  std::map<int, int64_t> starts_;  // By pid, which another process may get later.
};

template <typename Condition>
void wait_while(std::chrono::seconds longest, const Condition& holds) {
  for (const auto end = std::chrono::steady_clock::now() + longest;
       holds() && std::chrono::steady_clock::now() < end;)
    std::this_thread::sleep_for(100ms);
}

}  // namespace

void stop_job(int supervisor) {
  Family family(supervisor);
  const auto is_supervised = [&] { return start_time(supervisor) != 0; };
  family.update();
  kill(supervisor, SIGTERM);
  wait_while(2s, [&] { return family.update() && is_supervised(); });
  for (const int signal : {SIGTERM, SIGKILL, SIGKILL}) {
    family.send(signal);
    family.send(SIGCONT);
    wait_while(5s, [&] { return family.update(); });
  }
  wait_while(30s, is_supervised);
  kill(supervisor, SIGKILL);
}

}  // namespace sonde::serve
