#include "agent/comm/mapped_file.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "agent/files.h"
#include "record/format.h"

namespace sonde::agent::comm {

bool own_file_path(Path& path, int64_t number, std::string_view suffix) {
  const char* folder = std::getenv(record::kFolderVariable);
  if (folder == nullptr) return false;
  std::array<char, 72> host = {};
  gethostname(host.data(), host.size() - 1);
  std::ranges::replace_if(host, [](char c) { return c == '/' || (c > 0 && c <= ' '); }, '_');
  std::snprintf(path.data(), path.size(), "%s/%s-%d-%ld%.*s", folder, host.data(), own_pid(),
                number, static_cast<int>(suffix.size()), suffix.data());
  return true;
}

bool MappedFile::create(std::string_view suffix, size_t size, size_t largest) {
  *this = {};
  largest_ = largest;
  if (!own_file_path(path_, now_ns(CLOCK_REALTIME) % kSecond, suffix)) return false;
  const File file(path_.data(), O_RDWR | O_CREAT | O_EXCL);
  if (file.fd() < 0) return false;
  void* mapping = extend(size) ? mmap(nullptr, largest, PROT_READ | PROT_WRITE, MAP_SHARED,
                                      static_cast<int>(file.fd()), 0)
                               : MAP_FAILED;
  if (mapping == MAP_FAILED) {
    unlink(path_.data());
    return false;
  }
  data_ = static_cast<char*>(mapping);
  return true;
}

// The zeros are written, since a store into a hole would be SIGBUS on a full disk. Writing past
// 'ulimit -f' would kill the job too. No descriptor is kept, as programs close those of others.
bool MappedFile::extend(size_t size) {
  constexpr size_t kGrowth = size_t{16} << 10;
  static const std::array<char, kGrowth> zeros = {};
  size = (size + kGrowth - 1) / kGrowth * kGrowth;
  rlimit limit = {RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const File file(path_.data(), O_WRONLY);
  if (size > largest_ || size > limit.rlim_cur) return false;
  for (; size_ < size; size_ += kGrowth) {
    if (sys(SYS_pwrite64, file.fd(), zeros.data(), kGrowth, size_) != kGrowth) return false;
  }
  return true;
}

}  // namespace sonde::agent::comm
