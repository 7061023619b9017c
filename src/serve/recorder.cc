#include "serve/recorder.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "base/program.h"
#include "base/text.h"
#include "logs/write/readable_line.h"
#include "serve/job_stopper.h"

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
  folder_ = folder;
  log_.clear();
  status_ = live_run_ = run_ = std::nullopt;
  is_stopping_ = false;
  is_stopped_ = false;
  std::thread(&Recorder::follow, this, std::move(output.out)).detach();
}

// A process that could not be ended may keep the pipe open.
void Recorder::read_output(int output) {
  constexpr size_t kKept = size_t{64} << 10;
  std::array<char, 4096> buffer = {};
  for (pollfd news = {output, POLLIN, 0};;) {
    const bool has_news = poll(&news, 1, 200) > 0;
    if (!has_news && is_stopped_) return;
    if (!has_news) continue;
    const ssize_t size = read(output, buffer.data(), buffer.size());
    if (size <= 0) return;
    const std::lock_guard lock(mutex_);
    log_.append(buffer.data(), size);
    if (log_.size() > 2 * kKept) log_.erase(0, log_.size() - kKept);
  }
}

// The child is reaped last, so that its pid stays its own while the job is being stopped.
void Recorder::follow(Descriptor output) {
  read_output(output.get());
  siginfo_t end = {};
  waitid(P_PID, child_, &end, WEXITED | WNOWAIT);
  std::unique_lock lock(mutex_);
  if (stopper_.joinable()) {
    lock.unlock();
    stopper_.join();
    lock.lock();
  }
  waitpid(std::exchange(child_, 0), nullptr, 0);
  status_ = end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
  if (is_directory(folder_)) run_ = workspace_.open(folder_);
  ended_.notify_all();
}

void Recorder::stop() {
  const std::lock_guard lock(mutex_);
  if (child_ == 0 || std::exchange(is_stopping_, true)) return;
  stopper_ = std::thread([this, child = child_] {
    stop_job(child);
    is_stopped_ = true;
  });
}

void Recorder::await_end() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return child_ == 0; });
}

// The run is opened as soon as it has records, so that the page can follow it.
Json Recorder::json() {
  const std::lock_guard lock(mutex_);
  if (command_.empty()) return {};
  if (child_ != 0 && !live_run_ && is_directory(folder_)) live_run_ = workspace_.open(folder_);
  std::string shown;
  for (const std::string_view line : split(log_, '\n')) shown += logs::readable_line(line) + '\n';
  return {{"command", command_},
          {"running", child_ != 0},
          {"stopping", child_ != 0 && is_stopping_},
          {"stopped", child_ == 0 && is_stopping_},
          {"log", shown.substr(0, shown.find_last_not_of('\n') + 2)},
          {"status", or_null(status_)},
          {"live_run", or_null(live_run_)},
          {"run", or_null(run_)}};
}

}  // namespace sonde::serve
