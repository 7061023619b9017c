#include "base/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/file.h"
#include "base/text.h"

namespace sonde {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string find_program(const std::string& command) {
  if (command.find('/') != std::string::npos) return command;
  const std::string search = environment("PATH");
  for (const std::string_view folder : split(search, ':')) {
    std::string path = join_path(folder, command);
    if (is_regular_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

std::string own_file(std::string_view name) {
  return join_path(directory_of(directory_of(real_path("/proc/self/exe"))), name);
}

Pipe::Pipe() {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("a pipe", "make");
  out = Descriptor(ends[0]);
  in = Descriptor(ends[1]);
}

void become_program(std::vector<std::string> command) {
  execvp(command[0].c_str(), pointers_to(command).data());
}

pid_t start_program(std::vector<std::string> command, const std::array<int, 3>& streams) {
  const std::vector<char*> arguments = pointers_to(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int fd = 0; fd < 3; ++fd) {
    if (streams[fd] < 0) posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (streams[fd] >= 0) posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  errno = posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (child == 0) fail_errno(command[0], "start");
  return child;
}

std::string output_of(const std::vector<std::string>& command,
                      std::optional<std::chrono::duration<double>> patience) {
  constexpr size_t kLargestOutput = size_t{8} << 30;
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const pid_t child = start_program(command, {kNoStream, output.get(), STDERR_FILENO});
  int status = -1;
  const auto start = std::chrono::steady_clock::now();
  while (waitpid(child, &status, patience ? WNOHANG : 0) == 0) {
    if (std::chrono::steady_clock::now() - start > *patience) {
      kill(child, SIGKILL);
      // It may be stuck in the kernel.
      std::thread([child] { waitpid(child, nullptr, 0); }).detach();
      fail("{} did not end in {:g} s", command[0], patience->count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (status != 0) fail("{} failed", command[0]);
  return read_file(fmt::format("/proc/self/fd/{}", output.get()), kLargestOutput);
}

bool succeeds_in_child(const std::function<bool()>& attempt) {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    alarm(20);
    _exit(attempt() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace sonde
