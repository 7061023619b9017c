#include "agent/commands.h"

#include "agent/journal.h"
#include "job/runtimes.h"

namespace sonde::agent {

bool is_users_program() {
  std::array<char, 1024> buffer;
  const long size = sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer.data(), buffer.size());
  return job::is_users_binary({buffer.data(), static_cast<size_t>(std::max(size, 0L))});
}

void open_commands_file() {
  using Name = std::array<char, 128>;
  constexpr long kMostKept = 64;
  if (journal_exists()) return;
  const Journal introduction;
  static Journal::Path path;
  start_with_host(path);
  const File list((path << record::kCommandsName).c_str(),
                  O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW);
  Name name = {};
  const std::string_view own = journal_name();
  std::copy_n(own.data(), std::min(own.size(), name.size() - 1), name.data());
  if (!may_grow(list, sizeof name) || !list.write(bytes_of(name))) return;
  const long oldest = sys(SYS_lseek, list.fd(), 0, SEEK_CUR) - (kMostKept + 1) * long{sizeof name};
  if (oldest < 0 || !list.read_at(oldest, name) || name.back() != '\0') return;
  const std::string_view old = name.data();
  if (old.find('/') != old.npos || !old.ends_with(record::kProcessSuffix)) return;
  path.clear();
  sys(SYS_unlinkat, AT_FDCWD, (path << run_folder() << "/" << old).c_str(), 0);
}

}  // namespace sonde::agent
