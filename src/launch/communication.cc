#include "launch/communication.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "record/layout.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {

void publish_records(const std::vector<int>& pids) {
  for (const int pid : pids) {
    const std::string maps = stacks::proc_file(pid, "maps");
    for (const std::string_view line : split_lines(maps)) {
      const bool is_record =
          line.ends_with(record::kCommSuffix) || line.ends_with(record::kLaunchesSuffix);
      if (!is_record || line.find('/') == std::string_view::npos) continue;
      const std::string path(line.substr(line.find('/')));
      if (const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)}) fdatasync(file.get());
    }
  }
}

void ask_for_flights(const std::vector<int>& pids) {
  using namespace std::chrono_literals;
  struct Dumper {
    int pid;
    std::string name_file;
    std::string name;
  };
  std::vector<Dumper> asked;
  for (const int pid : pids) {
    for (const stacks::Task& task : stacks::read_tasks(pid)) {
      const std::string name = task.thread.name.data();
      if (name.starts_with(record::kDumperName) &&
          syscall(SYS_tgkill, pid, task.thread.tid, record::kDumpSignal) == 0)
        asked.push_back({pid, fmt::format("task/{}/comm", task.thread.tid), name});
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  for (const Dumper& dumper : asked) {
    while (trim(stacks::proc_file(dumper.pid, dumper.name_file)) == dumper.name &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(5ms);
  }
}

}  // namespace sonde::launch
