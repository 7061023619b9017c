#include "serve/recorder.h"

#include <poll.h>
#include <unistd.h>

#include "base/json.h"
#include "base/program.h"
#include "base/text.h"
#include "logs/write/readable_line.h"

namespace sonde::serve {
namespace {

// A script's status may hide a crash. Empty if the run cannot be read.
std::string outcome_of(const Workspace& workspace, int64_t run) try {
  return std::string(name_of(workspace.find(run)->evidence()->verdict().outcome));
} catch (const Error&) {
  return {};
}

}  // namespace

void Recorder::start(bool trace, bool profile) {
  const std::lock_guard lock(mutex_);
  if (command_.empty()) fail("no command was given; start with sonde view -- COMMAND");
  if (job_) fail("it is still running");
  const std::string folder = "sonde.data" + timestamp(".%Y%m%d-%H%M%S.");
  std::vector<std::string> words = {own_file("bin/sonde"), "run", "--log", "-o", folder};
  if (trace) words.emplace_back("--trace");
  if (profile) words.emplace_back("--profile");
  words.emplace_back("--");
  words.insert(words.end(), command_.begin(), command_.end());
  Pipe output;
  job_.emplace(words, output.in.get());
  outcome_.clear();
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

void Recorder::follow(Descriptor output) {
  read_output(output.get());
  const int status = job_->await_status();
  const std::optional<int64_t> run =
      is_directory(folder_) ? std::optional(workspace_.open(folder_)) : std::nullopt;
  const std::string outcome = run ? outcome_of(workspace_, *run) : "";
  std::unique_lock lock(mutex_);
  if (stopper_.joinable()) {
    lock.unlock();
    stopper_.join();
    lock.lock();
  }
  job_.reset();
  std::tie(status_, run_, outcome_) = std::tie(status, run, outcome);
  ended_.notify_all();
}

void Recorder::stop() {
  const std::lock_guard lock(mutex_);
  if (!job_ || std::exchange(is_stopping_, true)) return;
  stopper_ = std::thread([this] {
    job_->stop();
    is_stopped_ = true;
  });
}

void Recorder::await_end() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return !job_; });
}

// The run is opened as soon as it has records, so that the page can follow it.
Json Recorder::json() {
  const std::lock_guard lock(mutex_);
  if (command_.empty()) return {};
  if (job_ && !live_run_ && is_directory(folder_)) live_run_ = workspace_.open(folder_);
  std::string shown;
  for (const std::string_view line : split(log_, '\n')) shown += logs::readable_line(line) + '\n';
  return {{"command", command_},
          {"running", job_.has_value()},
          {"stopping", job_ && is_stopping_},
          {"stopped", !job_ && is_stopping_},
          {"log", shown.substr(0, shown.find_last_not_of('\n') + 2)},
          {"status", or_null(status_)},
          {"outcome", or_null(outcome_)},
          {"live_run", or_null(live_run_)},
          {"run", or_null(run_)}};
}

}  // namespace sonde::serve
