#include "serve/recorder.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/json.h"
#include "base/program.h"
#include "base/text.h"
#include "logs/read/splitter.h"

namespace sonde::serve {

void Recorder::start(bool trace, bool profile) {
  const std::lock_guard lock(mutex_);
  if (command_.empty()) fail("no command was given; start with sonde view -- COMMAND");
  if (child_ != 0) fail("it is still running");
  const std::string folder = "sonde.data" + timestamp(".%Y%m%d-%H%M%S.");
  std::vector<std::string> words = {own_file("bin/sonde"), "run", "--log", "-o", folder};
  if (trace) words.emplace_back("--trace");
  if (profile) words.emplace_back("--profile");
  words.emplace_back("--");
  words.insert(words.end(), command_.begin(), command_.end());
  Pipe output;
  child_ = start_program(words, {kNoStream, output.in.get(), output.in.get()});
  log_.clear();
  status_ = run_ = std::nullopt;
  std::thread(&Recorder::await, this, std::move(output.out), folder).detach();
}

void Recorder::await(Descriptor output, const std::string& folder) {
  constexpr size_t kKept = size_t{64} << 10;
  std::array<char, 4096> buffer = {};
  for (ssize_t size = 0; (size = read(output.get(), buffer.data(), buffer.size())) > 0;) {
    const std::lock_guard lock(mutex_);
    log_.append(buffer.data(), size);
    if (log_.size() > 2 * kKept) log_.erase(0, log_.size() - kKept);
  }
  siginfo_t end = {};
  waitid(P_PID, child_, &end, WEXITED | WNOWAIT);
  const std::lock_guard lock(mutex_);
  waitpid(std::exchange(child_, 0), nullptr, 0);
  status_ = end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
  if (is_directory(folder)) run_ = workspace_.open(folder);
}

void Recorder::stop() const {
  const std::lock_guard lock(mutex_);
  if (child_ != 0) kill(child_, SIGTERM);
}

Json Recorder::json() const {
  const std::lock_guard lock(mutex_);
  if (command_.empty()) return {};
  return {{"command", command_},
          {"running", child_ != 0},
          {"log", logs::without_colours(log_)},
          {"status", or_null(status_)},
          {"run", or_null(run_)}};
}

}  // namespace sonde::serve
