#include "launch/output.h"

#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/program.h"
#include "base/terminal.h"
#include "launch/link/folder_link.h"

namespace sonde::launch {
namespace {

constexpr size_t kLongestLine = size_t{64} << 10;

bool is_same_file(int a, int b) {
  struct stat one = {};
  struct stat other = {};
  return fstat(a, &one) == 0 && fstat(b, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

void copy_window_size(int from, int to) {
  winsize size = {};
  if (ioctl(from, TIOCGWINSZ, &size) == 0) ioctl(to, TIOCSWINSZ, &size);
}

}  // namespace

OutputWatch::Channel::Channel(int fd) : streams{fd} {
  if (termios settings = {}; tcgetattr(fd, &settings) == 0) {
    ours = Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (ours && unlockpt(ours.get()) == 0) {
      theirs = Descriptor(::open(ptsname(ours.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
    }
    // The real terminal turns LF into CRLF.
    settings.c_oflag &= ~OPOST;
    tcsetattr(theirs.get(), TCSANOW, &settings);
    copy_window_size(fd, ours.get());
  }
  if (theirs) return;
  Pipe pipe;
  ours = std::move(pipe.out);
  theirs = std::move(pipe.in);
}

OutputWatch::OutputWatch(const std::string& pattern) : stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!pattern.empty()) {
    pattern_ = std::make_unique<RE2>(pattern, RE2::Quiet);
    if (!pattern_->ok()) throw UsageError("--progress: " + pattern_->error());
  }
}

OutputWatch::~OutputWatch() { finish(); }

void OutputWatch::open(const std::string& copy) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) != 0) continue;  // It is closed for the job.
    // One channel keeps the order of what goes to one place.
    if (!channels_.empty() && is_same_file(STDOUT_FILENO, STDERR_FILENO)) {
      channels_[0].streams.push_back(stream);
    } else {
      channels_.emplace_back(stream);
    }
  }
  if (!copy.empty()) copy_.emplace(copy);
  appoint_heir();
}

// If sonde is killed, or ends before all of the job's processes, this process relays in its place.
// They would otherwise die of SIGPIPE.
void OutputWatch::appoint_heir() {
  Pipe lifeline;
  heir_ = fork();
  if (heir_ > 0) to_heir_ = std::move(lifeline.in);
  if (heir_ != 0) return;
  lifeline.in = Descriptor();
  inherit(lifeline.out.get());
}

void OutputWatch::inherit(int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  stop_ = Descriptor();
  if (copy_) copy_->forget_times();
  for (Channel& channel : channels_) channel.theirs = Descriptor();
  // What sonde was given for the job must not be held open.
  for (const std::string& name : names_in("/proc/self/fd", "", "")) {
    const int fd = std::stoi(name);
    if (fd == STDIN_FILENO || (fd > STDERR_FILENO && (fcntl(fd, F_GETFD) & FD_CLOEXEC) == 0))
      close(fd);
  }
  for (uint8_t number = 0; read(lifeline, &number, 1) == 1;) close_channel(number);
  relay();
  if (copy_) copy_->finish();
  _exit(0);
}

// This lets the job see that its reader has gone.
void OutputWatch::close_channel(size_t number) {
  channels_[number].ours = Descriptor();
  if (to_heir_) write_all(to_heir_.get(), std::string(1, static_cast<char>(number)));
}

void OutputWatch::finish() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  if (const std::string loss = copy_ ? copy_->finish() : ""; !loss.empty()) print_warning(loss);
  if (!to_heir_) return;
  const bool has_writers = std::ranges::any_of(
      channels_, [](const Channel& own) { return static_cast<bool>(own.ours); });
  to_heir_ = Descriptor();
  if (!has_writers) waitpid(heir_, nullptr, 0);
  if (write_error_ != 0)
    print_note(fmt::format("some of the job's output could not be written: {}",
                           std::strerror(write_error_)));
}

void OutputWatch::redirect() const {
  for (const Channel& channel : channels_) {
    for (const int stream : channel.streams) dup2(channel.theirs.get(), stream);
  }
}

void OutputWatch::start() {
  for (Channel& channel : channels_) channel.theirs = Descriptor();
  try {
    thread_ = std::thread([this] { relay(); });
  } catch (const std::system_error&) {
    finish();
    throw;
  }
}

void OutputWatch::relay() {
  const auto is_open = [](const Channel& channel) { return static_cast<bool>(channel.ours); };
  // A daemon that the job leaves behind may write for ever.
  for (int rounds_after_stop = 0;
       rounds_after_stop < 256 && std::ranges::any_of(channels_, is_open);) {
    std::vector<pollfd> watched = {{stop_.get(), POLLIN, 0}};
    for (const Channel& channel : channels_) watched.push_back({channel.ours.get(), POLLIN, 0});
    const int ready = poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0 && ready == 1) return;
    if (watched[0].revents != 0) ++rounds_after_stop;
    for (size_t i = 0; i < channels_.size(); ++i) {
      if (watched[i + 1].revents != 0 && !pass_on(channels_[i])) close_channel(i);
    }
  }
}

bool OutputWatch::pass_on(Channel& channel) {
  std::array<char, kLongestLine> buffer;
  const ssize_t count = read(channel.ours.get(), buffer.data(), buffer.size());
  if (count <= 0) return count < 0 && errno == EINTR;
  const std::string_view text(buffer.data(), count);
  look_at(channel, text);
  if (copy_) copy_->keep(text);
  copy_window_size(channel.streams[0], channel.ours.get());
  if (write_all(channel.streams[0], text)) return true;
  // Without sonde, only a reader that has gone would end the job by SIGPIPE.
  if (errno == EPIPE || errno == ECONNRESET) return false;
  write_error_ = errno;
  return true;
}

// Progress bars end their lines with CR, and often not before the next one.
void OutputWatch::look_at(Channel& channel, std::string_view text) {
  bool has_progress = !pattern_;
  while (pattern_ && !text.empty()) {
    const size_t end = text.find_first_of("\r\n");
    const std::string_view part = text.substr(0, end);
    if (channel.line.size() > kLongestLine) channel.line.clear();
    channel.line += part;
    const bool is_match = !part.empty() && RE2::PartialMatch(channel.line, *pattern_);
    has_progress |= is_match;
    if (is_match && !std::exchange(channel.has_matched, true)) ++matches_;
    if (end != std::string_view::npos) channel.line.clear();
    channel.has_matched &= !channel.line.empty();
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  if (has_progress) ++progress_;
}

}  // namespace sonde::launch
