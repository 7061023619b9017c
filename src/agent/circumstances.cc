#include "agent/circumstances.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/own_space.h"
#include "agent/writes.h"
#include "record/failure.h"

namespace sonde::agent {
namespace {

std::array<char, 8192> proc_text;

uint64_t limit_of(int resource) {
  rlimit limit = {RLIM_INFINITY};
  sys(SYS_prlimit64, 0, resource, nullptr, &limit);
  return limit.rlim_cur;
}

// What follows the colon on the line that starts with `label`.
std::string_view field_of(std::string_view text, std::string_view label) {
  const size_t line = text.find(label);
  const size_t start = text.find_first_not_of(": \t", text.find(':', line));
  if (line == text.npos || start == text.npos) return {};
  return {text.begin() + start, std::find(text.begin() + start, text.end(), '\n')};
}

uint64_t bytes_in(std::string_view status, std::string_view label) {
  const std::string_view field = field_of(status, label);
  uint64_t kilobytes = 0;
  std::from_chars(field.begin(), field.end(), kilobytes);
  return kilobytes * 1024;
}

// The C library's streams write without a call that can be wrapped, but leave errno. Their file is
// likely one that is open for writing where there is no room.
FailedWrite failed_write_by_errno() {
  constexpr int kMostTried = 256;
  constexpr long kFewBlocks = 16;
  FailedWrite found;
  if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) return found;
  found.error = errno;
  for (int fd = 1; fd < kMostTried && found.error == ENOSPC && found.path[0] == '\0'; ++fd) {
    struct statfs disk = {};
    if ((sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY || sys(SYS_fstatfs, fd, &disk) != 0 ||
        disk.f_blocks == 0 || disk.f_bavail > kFewBlocks)
      continue;
    FixedText<64> link;
    link << "/proc/self/fd/" << fd;
    sys(SYS_readlinkat, AT_FDCWD, link.c_str(), found.path.data(), found.path.size() - 1);
  }
  return found;
}

// The job may have damaged its list of variables, but not the kernel's.
FixedText<32> openmp_stack_size() {
  FixedText<32> size;
  size << record::find_variable(own_environment(), "OMP_STACKSIZE");
  return size;
}

}  // namespace

void write_circumstances(Journal& journal, uint64_t illegal_pc) {
  constexpr char kNul = '\0';
  const FailedWrite write =
      last_failed_write().error != 0 ? last_failed_write() : failed_write_by_errno();
  const std::string_view status = File("/proc/self/status").read(proc_text);
  struct sysinfo host = {};
  sys(SYS_sysinfo, &host);
  record::Circumstances found{limit_of(RLIMIT_STACK),
                              limit_of(RLIMIT_AS),
                              limit_of(RLIMIT_DATA),
                              bytes_in(status, "VmSize"),
                              bytes_in(status, "VmPeak"),
                              (host.totalram + host.totalswap) * host.mem_unit,
                              write.time_ns,
                              write.error,
                              errno};
  ReadablePages<2> pages;
  std::ranges::copy(pages.view(illegal_pc, found.instruction.size()), found.instruction.begin());
  const std::string_view cpu = illegal_pc != 0 ? File("/proc/cpuinfo").read(proc_text) : "";
  journal.add(
      found, {record::terminated(openmp_stack_size().view()),
              as_bytes(field_of(cpu, kMachine.is_x86() ? "model name" : "CPU part")),
              bytes_of(kNul), as_bytes(field_of(cpu, kMachine.is_x86() ? "\nflags" : "\nFeatures")),
              bytes_of(kNul), record::terminated(write.path.data())});
}

}  // namespace sonde::agent
