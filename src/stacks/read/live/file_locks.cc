#include "stacks/read/live/file_locks.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace sonde::stacks {
namespace {

// "3: FLOCK ADVISORY WRITE 4711 08:01:1234 0 EOF". Those who wait for it follow, with "->".
struct LockLine {
  bool is_waiter = false;
  int64_t pid = 0;
  int64_t inode = 0;
};

LockLine parse_lock_line(std::string_view text) {
  LockLine line;
  take_word(text);
  line.is_waiter = take_word(text) == "->";
  for (int skipped = line.is_waiter ? 0 : 1; skipped < 3; ++skipped) take_word(text);
  line.pid = std::max<int64_t>(parse_integer(take_word(text)).value_or(0), 0);
  const std::string_view file = take_word(text);
  line.inode = parse_integer(file.substr(file.rfind(':') + 1)).value_or(0);
  return line;
}

std::string open_file_with(int pid, int64_t inode) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator it(fmt::format("/proc/{}/fd", pid), error);
       !error && it != fs::directory_iterator(); it.increment(error)) {
    struct stat status = {};
    if (stat(it->path().c_str(), &status) == 0 && std::cmp_equal(status.st_ino, inode))
      return fs::read_symlink(it->path(), error);
  }
  return {};
}

}  // namespace

bool may_wait_for_file_lock(const Task& task) {
  const bool is_known = task.call.pc != 0;
  return !is_known || task.call.number == SYS_flock || task.call.number == SYS_fcntl;
}

void add_file_lock(int pid, std::string_view locks, record::Writer& out) {
  int holder = 0;
  for (const std::string_view text : split_lines(locks)) {
    const LockLine line = parse_lock_line(text);
    if (!line.is_waiter) holder = static_cast<int>(line.pid);
    if (!line.is_waiter || line.pid != pid) continue;
    const std::string program(base_name(program_of(holder)));
    return out.add(record::FileLock{holder}, {record::terminated(open_file_with(pid, line.inode)),
                                              record::terminated(program)});
  }
}

}  // namespace sonde::stacks
