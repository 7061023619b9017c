#include "base/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace sonde {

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

std::string output_of(std::vector<std::string> command) {
  constexpr size_t kLargestOutput = size_t{8} << 30;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  pid_t child = 0;
  errno = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (child == 0) fail_errno(command[0], "start");
  int status = -1;
  if (waitpid(child, &status, 0) != child || status != 0) fail("{} failed", command[0]);
  return read_file(fmt::format("/proc/self/fd/{}", output.get()), kLargestOutput);
}

}  // namespace sonde
