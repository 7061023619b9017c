// Files and paths without libc or the heap.
#pragma once

#include <dirent.h>

#include <algorithm>
#include <string_view>

#include "agent/system.h"
#include "base/fixed_text.h"

namespace sonde::agent {

class File {
 public:
  explicit File(const char* path, int flags = O_RDONLY)
      : fd_(sys(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600)) {}
  File(const File&) = delete;
  ~File() {
    if (fd_ >= 0) sys(SYS_close, fd_);
  }

  // A negated error number if the file is not open.
  long fd() const { return fd_; }

  // Fills `buffer` unless the file ends first.
  std::string_view read(std::span<char> buffer) const {
    size_t size = 0;
    for (long count = 1; count > 0 && size < buffer.size(); size += std::max(count, 0L)) {
      count = sys(SYS_read, fd_, &buffer[size], buffer.size() - size);
    }
    return {buffer.data(), size};
  }

  template <typename T>
  bool read_at(uint64_t offset, T& value) const {
    return sys(SYS_pread64, fd_, &value, sizeof value, offset) == sizeof value;
  }

  bool write(Bytes bytes) const {
    for (long count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
      count = sys(SYS_write, fd_, bytes.data(), bytes.size());
      if (count <= 0) return false;
    }
    return true;
  }

  // Calls visit(line) for each line. One that does not fit in `buffer` ends the reading.
  template <typename Visit>
  void for_each_line(std::span<char> buffer, const Visit& visit) const {
    for (size_t held = 0, count = 0; (count = read(buffer.subspan(held)).size()) > 0;) {
      std::string_view text(buffer.data(), held + count);
      for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
        visit(std::string_view(text.data(), end));
        text.remove_prefix(end + 1);
      }
      held = text.size();
      std::memmove(buffer.data(), text.data(), held);
    }
  }

 private:
  long fd_;
};

inline std::string_view read_task_file(int tid, const char* name, std::span<char> buffer) {
  FixedText<64> path;
  path << "/proc/self/task/" << tid << "/" << name;
  return File(path.c_str()).read(buffer);
}

// Calls visit(tid) for each thread of this process.
template <typename Visit>
void for_each_own_tid(std::span<uint8_t> buffer, const Visit& visit) {
  const File folder("/proc/self/task", O_RDONLY | O_DIRECTORY);
  for (long size = 0;
       (size = sys(SYS_getdents64, folder.fd(), buffer.data(), buffer.size())) > 0;) {
    for (long at = 0; at < size; at += Cursor(buffer, at + offsetof(dirent64, d_reclen)).u16()) {
      const int32_t tid =
          record::parse_count(Cursor(buffer, at + offsetof(dirent64, d_name)).string());
      if (tid > 0) visit(tid);
    }
  }
}

}  // namespace sonde::agent
