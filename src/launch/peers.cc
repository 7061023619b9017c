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

// Within it, a pid means the same process.
std::string pid_space() {
  std::error_code error;
  return host_name() + std::filesystem::read_symlink("/proc/self/ns/pid", error).native();
}

enum class Standing : uint8_t { pending, answered, gone };

Standing standing_of(const std::string& path, uint32_t ticket) {
  const std::string content = read_head(path, 256);
  std::string_view text = content;
  const std::vector<int64_t> numbers = take_numbers(text, 2);
  if (numbers[0] == ticket) return Standing::answered;
  const bool has_died =
      trim(text) == pid_space() && kill(static_cast<pid_t>(numbers[1]), 0) != 0 && errno == ESRCH;
  return has_died || numbers[0] == Peers::kNoMore ? Standing::gone : Standing::pending;
}

}  // namespace

uint32_t new_ticket() { return std::random_device()() % (Peers::kNoMore - 1) + 1; }

Peers::Peers(std::string folder) : folder_(std::move(folder)) {
  const int32_t size =
      record::job_size_in_environment(try_read_file("/proc/self/environ").value_or(""));
  poll_interval_ = std::clamp<Seconds>(size * 4ms, 100ms, 4s);
}

void Peers::prepare(const std::string& folder) {
  for (const char* name : {"/request", "/progress"}) overwrite(folder + name, "");
}

bool Peers::claim(const std::string& event) const {
  const std::string path = fmt::format("{}/claim-{}", folder_, event);
  // Where the folder cannot be written, two reports are better than none.
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) ||
         errno != EEXIST;
}

std::optional<Request> Peers::read_request() const {
  const std::string content = read_head(folder_ + "/request", 256);
  std::string_view text = content;
  const std::vector<int64_t> numbers = take_numbers(text, 5);
  if (numbers[0] == 0 || numbers[2] < 1) return std::nullopt;
  return Request{static_cast<uint32_t>(numbers[0]),
                 static_cast<Request::Occasion>(numbers[1]),
                 {numbers[2], static_cast<double>(numbers[3]) / 1000},
                 numbers[4] != 0};
}

void Peers::post(const Request& request) const {
  overwrite(
      folder_ + "/request",
      fmt::format("{} {} {} {:.0f} {:d}", request.ticket, static_cast<int>(request.occasion),
                  request.sampling.count, request.sampling.interval_s * 1000, request.is_reported));
}

void Peers::mark_answered(uint32_t ticket) const {
  overwrite(presence_file(folder_), fmt::format("{} {} {}", ticket, getpid(), pid_space()));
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

void Peers::mark_reported(Request request) const {
  // A later request must not be overwritten.
  if (request.occasion == Request::look) return;
  request.is_reported = true;
  post(request);
}

bool Peers::await_answers(const Request& request) {
  std::vector<std::string> pending = files_starting(kPresencePrefix);
  const Seconds patience =
      6s + 2 * poll_interval_ + request.sampling.count * Seconds(request.sampling.interval_s);
  bool is_any_running = false;
  const auto is_settled = [&](const std::string& path) {
    const Standing standing = standing_of(path, request.ticket);
    is_any_running |= standing == Standing::answered;
    return standing != Standing::pending;
  };
  // Each answer shows that the others may only be slow.
  for (auto deadline = Clock::now() + patience; Clock::now() < deadline;) {
    if (std::erase_if(pending, is_settled) > 0) deadline = Clock::now() + patience;
    if (pending.empty()) break;
    std::this_thread::sleep_for(poll_interval_ / 5);
  }
  if (!is_any_running && request.occasion == Request::look) return false;
  for (const std::string& path : std::exchange(earlier_snapshots_, {})) {
    rename(path.c_str(), fmt::format("{}/earlier-{}.old", folder_, base_name(path)).c_str());
  }
  return is_any_running;
}

void Peers::await_report() const {
  for (const auto deadline = Clock::now() + 60s; Clock::now() < deadline;) {
    const std::optional<Request> request = read_request();
    if (request && request->is_reported) return;
    std::this_thread::sleep_for(poll_interval_ / 2);
  }
}

std::string Peers::read_progress() const {
  return std::to_string(parse_integer(trim(read_head(folder_ + "/progress", 256))).value_or(0));
}

void Peers::note_progress() const {
  overwrite(folder_ + "/progress", std::to_string(new_ticket()));
}

}  // namespace sonde::launch
