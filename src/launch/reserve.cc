#include "launch/reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "record/layout.h"

namespace sonde::launch {
namespace {

std::string reserve_path(const std::string& folder) {
  return join_path(folder, record::host_prefix(host_name()).append(record::kReserveName));
}

bool draw_on_reserve(const std::string& folder, int64_t size) {
  const std::string path = reserve_path(folder);
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return false;
  return status.st_size > size ? truncate(path.c_str(), status.st_size - size) == 0
                               : unlink(path.c_str()) == 0;
}

}  // namespace

// The job may need the rest of a disk that is nearly full.
void make_reserve(const std::string& folder) {
  constexpr uint64_t kLargest = 4 << 20;
  const Descriptor file(
      open(reserve_path(folder).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  struct statvfs disk = {};
  if (!file || fstatvfs(file.get(), &disk) != 0) return;
  const uint64_t size = std::min<uint64_t>(kLargest, disk.f_bavail * disk.f_frsize / 16);
  if (fallocate(file.get(), 0, 0, static_cast<off_t>(size)) != 0)
    write_all(file.get(), std::string(size / 4, '.'));
}

void remove_reserve(const std::string& folder) { unlink(reserve_path(folder).c_str()); }

// A job that still writes may take the room first.
void write_evidence(const std::string& folder, std::string_view name, std::string_view content) {
  for (int tries = 1;; ++tries) {
    try {
      return write_atomically(join_path(folder, name), content, 0600);
    } catch (const Error&) {
      if (tries == 8 || !draw_on_reserve(folder, std::ssize(content) + record::kReserveSlack))
        throw;
    }
  }
}

}  // namespace sonde::launch
