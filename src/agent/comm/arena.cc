#include "agent/comm/arena.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "agent/files.h"
#include "record/format.h"
#include "record/layout.h"

namespace sonde::agent::comm {
namespace {

constexpr size_t kGrowth = size_t{16} << 10;

int64_t time_ns(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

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

bool Arena::open(int32_t rank, int32_t size) {
  if (!own_file_path(path_, time_ns(CLOCK_REALTIME) % kSecond, record::kCommSuffix)) return false;
  const File file(path_.data(), O_RDWR | O_CREAT | O_EXCL);
  if (file.fd() < 0) return false;
  void* mapping = extend(kGrowth) ? mmap(nullptr, format::kLargestRecord, PROT_READ | PROT_WRITE,
                                         MAP_SHARED, static_cast<int>(file.fd()), 0)
                                  : MAP_FAILED;
  if (mapping == MAP_FAILED) {
    unlink(path_.data());
    return false;
  }
  base_ = static_cast<char*>(mapping);
  auto* own = new (base_)
      format::Header{.used = sizeof(format::Header), .rank = rank, .size = size, .pid = own_pid()};
  gethostname(own->host.data(), own->host.size() - 1);
  read_clocks();
  own->first = own->latest;
  interval_ = 1000;
  return true;
}

void* Arena::take(size_t size) {
  format::Header& own = header();
  const size_t end = own.used + size;
  const bool has_room = (own.flags & format::Header::is_full) == 0 &&
                        (end <= file_size_ || extend((end + kGrowth - 1) / kGrowth * kGrowth));
  if (!has_room) {
    own.flags |= format::Header::is_full;
    return nullptr;
  }
  own.used = end;
  return base_ + end - size;
}

// The zeros are written, since a store into a hole would be SIGBUS on a full disk. Writing past
// 'ulimit -f' would kill the job too. No descriptor is kept, as programs close those of others.
bool Arena::extend(size_t size) {
  static const std::array<char, kGrowth> zeros = {};
  rlimit limit = {RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const File file(path_.data(), O_WRONLY);
  if (size > format::kLargestRecord || size > limit.rlim_cur) return false;
  for (; file_size_ < size; file_size_ += kGrowth) {
    if (sys(SYS_pwrite64, file.fd(), zeros.data(), kGrowth, file_size_) != kGrowth) return false;
  }
  return true;
}

void Arena::read_clocks() {
  constexpr uint64_t kLongestInterval = uint64_t{1} << 30;
  format::Header& own = header();
  own.latest = {ticks(), time_ns(CLOCK_MONOTONIC), time_ns(CLOCK_REALTIME)};
  interval_ = std::min(own.latest.ticks - own.first.ticks, kLongestInterval);
}

}  // namespace sonde::agent::comm
