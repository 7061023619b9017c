#include "launch/log_copy.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/system.h"
#include "record/layout.h"

namespace sonde::launch {
namespace {

constexpr int kAppending = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
constexpr size_t kHeldTail = size_t{64} << 10;

}  // namespace

LogCopy::LogCopy(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), kAppending, 0600)),
      times_(open((path_ + std::string(record::kTimesSuffix)).c_str(), kAppending, 0600)) {}

// It may grow to a quarter of the room that there would be without it.
bool LogCopy::has_room(size_t size) {
  if (size_ + size <= allowed_) return true;
  struct statvfs disk = {};
  const bool is_known = fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks > 0;
  const uint64_t share = is_known ? (disk.f_bavail * disk.f_frsize + size_) / 4 : UINT64_MAX;
  allowed_ = std::min<uint64_t>(share, size_ + size + (1 << 20));
  return size_ + size <= allowed_;
}

void LogCopy::keep(std::string_view text) {
  constexpr int64_t kResolutionNs = 100'000'000;
  if (held_ == 0 && has_room(text.size())) {
    if (const int64_t now = wall_clock_ns(); now - marked_ns_ >= kResolutionNs) {
      write_all(times_.get(), fmt::format("{} {}\n", line_, now));
      marked_ns_ = now;
    }
    line_ += std::ranges::count(text, '\n');
    size_ += text.size();
    if (write_all(file_.get(), text)) return;
  }
  held_ += text.size();
  tail_ += text;
  if (tail_.size() > 2 * kHeldTail) tail_.erase(0, tail_.size() - kHeldTail);
}

std::string LogCopy::finish() {
  const uint64_t lost = std::exchange(held_, 0) - tail_.size();
  const std::string gap =
      lost > 0 ? fmt::format("\n[sonde has left out {} bytes here]\n", lost) : "";
  const bool is_written = write_all(file_.get(), gap + std::exchange(tail_, {}));
  if (is_written && lost == 0) return {};
  return fmt::format("{} lacks {} of the output, for want of room", path_,
                     is_written ? "the middle" : "the end");
}

}  // namespace sonde::launch
