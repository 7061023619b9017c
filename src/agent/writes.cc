#include "agent/writes.h"

#include <sys/uio.h>
#include <unistd.h>

#include "agent/capture.h"
#include "agent/dispositions.h"
#include "agent/own_space.h"
#include "agent/wrapping.h"
#include "record/failure.h"

namespace sonde::agent {
namespace {

Next<ssize_t(int, const void*, size_t)> next_write("write");
Next<ssize_t(int, const iovec*, int)> next_writev("writev");
Next<ssize_t(int, const void*, size_t, off_t)> next_pwrite("pwrite64");

int launcher_fd = -1;
FailedWrite failed_write;

// A runtime prints its message in pieces. Whoever finds these taken goes on without them.
std::atomic<bool> is_message_taken;
FixedText<1024> message;
std::atomic<bool> is_in_message;
int64_t message_ns = 0;

bool starts_message(std::string_view text) {
  constexpr std::string_view kStarts[] = {"At line ",      "In file '", "Fortran runtime error",
                                          "ERROR STOP",    "STOP ",     "Operating system error",
                                          "forrtl: severe"};
  return std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

// A message is over at the end of the line that has more than its place.
void note_printed(std::string_view text) {
  if ((!is_in_message && !starts_message(text)) || is_message_taken.exchange(true)) return;
  if (!is_in_message) message.clear();
  message << text;
  const std::string_view all = message.view();
  const int lines = all.starts_with("At line ") ? 2 : 1;
  is_in_message = std::ranges::count(all, '\n') < lines && all.size() < 1000;
  message_ns = now_ns(CLOCK_MONOTONIC);
  is_message_taken = false;
}

void note_failure(int fd) {
  const int error = errno;
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) return;
  FixedText<64> link;
  link << "/proc/self/fd/" << fd;
  auto& path = failed_write.path;
  path[std::max(sys(SYS_readlinkat, AT_FDCWD, link.c_str(), path.data(), path.size() - 1), 0L)] =
      '\0';
  failed_write.error = error;
  failed_write.time_ns = now_ns(CLOCK_REALTIME);
}

// The launcher answers with SIGKILL for all, so the stack is recorded first.
[[gnu::noinline]] void note_launcher_command(const void* bytes, size_t size) {
  constexpr std::string_view kCode = "exitcode=";
  ReadablePages<2> pages;
  const std::string_view command =
      as_text(pages.view(reinterpret_cast<uint64_t>(bytes), std::min<size_t>(size, 64)));
  if (command.find("cmd=abort") == command.npos || !owns_memory()) return;
  int32_t code = 1;
  if (const size_t at = command.find(kCode); at != command.npos)
    std::from_chars(command.begin() + at + kCode.size(), command.end(), code);
  record_last_words({record::LastWords::mpi_launcher, code}, {});
}

}  // namespace

void set_up_writes(char** environment) {
  next_write.get();
  next_writev.get();
  next_pwrite.get();
  launcher_fd = record::parse_count(find_variable(environment, "PMI_FD"));
}

const FailedWrite& last_failed_write() { return failed_write; }

void write_fortran_message(Journal& journal) {
  if (message_ns != 0 && now_ns(CLOCK_MONOTONIC) - message_ns < 30 * kSecond)
    journal.add(record::LastWords{record::LastWords::fortran},
                {record::terminated(message.view())});
}

SONDE_EXPORT ssize_t write(int fd, const void* bytes, size_t size) {
  if (fd == launcher_fd) note_launcher_command(bytes, size);
  const ssize_t count = next_write.get()(fd, bytes, size);
  if (count < 0) note_failure(fd);
  if (count > 0 && fd == STDERR_FILENO)
    note_printed({static_cast<const char*>(bytes), static_cast<size_t>(count)});
  return count;
}

SONDE_EXPORT ssize_t writev(int fd, const iovec* parts, int part_count) {
  const ssize_t count = next_writev.get()(fd, parts, part_count);
  if (count < 0) note_failure(fd);
  for (ssize_t left = fd == STDERR_FILENO ? count : 0; left > 0; ++parts) {
    const size_t size = std::min<size_t>(parts->iov_len, left);
    note_printed({static_cast<const char*>(parts->iov_base), size});
    left -= static_cast<ssize_t>(size);
  }
  return count;
}

SONDE_EXPORT ssize_t pwrite64(int fd, const void* bytes, size_t size, off_t offset) {
  const ssize_t count = next_pwrite.get()(fd, bytes, size, offset);
  if (count < 0) note_failure(fd);
  return count;
}

SONDE_EXPORT [[gnu::alias("pwrite64")]] ssize_t pwrite(int fd, const void* bytes, size_t size,
                                                       off_t offset);

}  // namespace sonde::agent
