#include "launch/peers.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "base/system.h"
#include "base/text.h"
#include "launch/run_folder.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// In place and always of one size, so that a reader on another node never holds a stale name.
void overwrite(const std::string& path, const std::string& text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  write_all(file.get(), fmt::format("{:<159}\n", text));
}

std::vector<int64_t> take_numbers(std::string_view& text, size_t count) {
  std::vector<int64_t> numbers(count);
  for (int64_t& number : numbers) number = parse_integer(take_word(text)).value_or(0);
  return numbers;
}

enum class Reply : uint8_t { pending, answered, gone };

Reply reply_in(const std::string& path, uint32_t ticket) {
  const std::string content = read_head(path, 256);
  std::string_view text = content;
  const std::vector<int64_t> numbers = take_numbers(text, 2);
  if (numbers[0] == ticket) return Reply::answered;
  const bool has_died = trim(text) == stacks::pid_space() &&
                        kill(static_cast<pid_t>(numbers[1]), 0) != 0 && errno == ESRCH;
  return has_died || numbers[0] == Peers::kNoMore ? Reply::gone : Reply::pending;
}

}  // namespace

uint32_t new_ticket() { return std::random_device()() % (Peers::kNoMore - 1) + 1; }

Peers::Peers(std::string folder) : folder_(std::move(folder)) {
  const int32_t size = record::own_placement().job_size;
  poll_interval_ = std::clamp<Seconds>(size * 4ms, 100ms, 4s);
}

void Peers::prepare(const std::string& folder) {
  for (const std::string_view name : {record::kRequestName, record::kProgressName})
    overwrite(join_path(folder, name), "");
}

bool Peers::claim(const std::string& event) const {
  const std::string path = path_of(std::string(record::kClaimPrefix) + event);
  // Where the folder cannot be written, two reports are better than none.
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) ||
         errno != EEXIST;
}

std::optional<Request> Peers::read_request() const {
  const std::string content = read_head(path_of(record::kRequestName), 256);
  std::string_view text = content;
  const std::vector<int64_t> numbers = take_numbers(text, 5);
  if (numbers[0] == 0 || numbers[2] < 1) return std::nullopt;
  return Request{static_cast<uint32_t>(numbers[0]),
                 static_cast<Request::Occasion>(numbers[1]),
                 {numbers[2], static_cast<double>(numbers[3]) / 1000},
                 static_cast<Request::Stage>(numbers[4])};
}

void Peers::post(const Request& request) const {
  overwrite(path_of(record::kRequestName),
            fmt::format("{} {} {} {:.0f} {}", request.ticket, static_cast<int>(request.occasion),
                        request.sampling.count, request.sampling.interval_s * 1000,
                        static_cast<int>(request.stage)));
}

void Peers::mark_answered(uint32_t ticket) const {
  overwrite(presence_file(folder_), fmt::format("{} {} {}", ticket, getpid(), stacks::pid_space()));
}

std::vector<std::string> Peers::files_starting(std::string_view prefix) const {
  std::vector<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    if (entry.path().filename().native().starts_with(prefix)) paths.push_back(entry.path());
  }
  return paths;
}

void Peers::ask(const Request& request) {
  earlier_snapshots_ = files_starting(record::kSnapshotPrefix);
  post(request);
}

void Peers::advance(Request request, Request::Stage stage) const {
  // A later request must not be overwritten.
  if (request.occasion == Request::look) return;
  request.stage = stage;
  post(request);
}

bool Peers::await_answers(const Request& request) {
  std::vector<std::string> pending = files_starting(record::kPresencePrefix);
  const Seconds patience =
      6s + 2 * poll_interval_ + request.sampling.count * Seconds(request.sampling.interval_s);
  bool is_any_running = false;
  const auto is_settled = [&](const std::string& path) {
    const Reply reply = reply_in(path, request.ticket);
    is_any_running |= reply == Reply::answered;
    return reply != Reply::pending;
  };
  // Each answer shows that the others may only be slow.
  for (auto deadline = Clock::now() + patience; Clock::now() < deadline;) {
    if (std::erase_if(pending, is_settled) > 0) deadline = Clock::now() + patience;
    if (pending.empty()) break;
    std::this_thread::sleep_for(poll_interval_ / 5);
  }
  if (!is_any_running && request.occasion == Request::look) return false;
  for (const std::string& path : std::exchange(earlier_snapshots_, {})) {
    rename(path.c_str(), path_of(record::earlier_name(base_name(path))).c_str());
  }
  return is_any_running;
}

void Peers::await_stage(Request::Stage stage) const {
  for (const auto deadline = Clock::now() + 60s; Clock::now() < deadline;) {
    const std::optional<Request> request = read_request();
    if (request && (request->stage == stage || request->stage == Request::reported)) return;
    std::this_thread::sleep_for(poll_interval_ / 2);
  }
}

std::string Peers::read_progress() const {
  return std::to_string(
      parse_integer(trim(read_head(path_of(record::kProgressName), 256))).value_or(0));
}

void Peers::note_progress() const {
  overwrite(path_of(record::kProgressName), std::to_string(new_ticket()));
}

}  // namespace sonde::launch
