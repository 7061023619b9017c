#include "serve/open_run.h"

#include <sys/stat.h>

#include "base/json.h"
#include "trace/read/formats.h"

namespace sonde::serve {
namespace {

constexpr int kRestForWork = 9;

int64_t new_revision() {
  static std::atomic<int64_t> last = 0;
  return ++last;
}

bool is_trace_file(const std::string& path) try {
  const File file(path, without_compression(path) != path);
  return !is_directory(path) && (!is_regular_file(path) || trace::has_trace_name(path) ||
                                 trace::is_surely_trace(file) || trace::is_binary_trace(file));
} catch (const Error&) {
  return false;
}

bool is_archive(const std::string& path) try {
  return is_regular_file(path) && Stream(File(path, true)).is_archive();
} catch (const Error&) {
  return false;
}

}  // namespace

// A pipe has none, since it can be read only once.
Fingerprint Fingerprint::of(const std::string& path) {
  Fingerprint found;
  const auto add = [&](const std::string& file) {
    struct stat status = {};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    found.bytes += status.st_size;
    found.hash += std::hash<std::string>()(fmt::format(
        "{} {} {} {}", file, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
  };
  add(path);
  struct stat folder = {};
  if (stat(path.c_str(), &folder) != 0 || !S_ISDIR(folder.st_mode)) return found;
  found.inode = folder.st_ino;
  Warnings ignored;
  for (const std::string& name : list_files(path, ignored, ".")) add(join_path(path, name));
  return found;
}

OpenRun::OpenRun(std::string path, const ReadOptions& options, trace::Period period)
    : path_(std::move(path)),
      options_(options),
      period_(period),
      has_evidence_(!is_trace_file(path_)),
      fingerprint_(Fingerprint::of(path_)),
      revision_(new_revision()),
      trace_revision_(revision_) {
  if (!has_evidence_ || is_directory(path_) || is_archive(path_))
    trace_ = std::make_shared<OpenTrace>(path_, period_);
}

void OpenRun::look_for_changes(Occasion occasion) {
  const Clock::time_point start = Clock::now();
  std::shared_ptr<Evidence> old;  // Freeing a large job's takes a while, so it outlives the lock.
  std::unique_lock lock(mutex_);
  if (occasion == asked || (start >= next_poll_ && !is_reading_)) {
    lock.unlock();
    const Fingerprint now = Fingerprint::of(path_);
    lock.lock();
    next_poll_ = std::max(next_poll_, start + (Clock::now() - start) * (kRestForWork + 1));
    // A running job writes through mappings, which leaves its files' times alone.
    if (now != fingerprint_ || is_running_) {
      if (trace_ && now.inode != fingerprint_.inode)
        show_trace(std::make_shared<OpenTrace>(path_, period_));
      is_trace_stale_ = now.inode == fingerprint_.inode;
      fingerprint_ = now;
      revision_ = new_revision();
      old = std::exchange(evidence_, nullptr);
    }
  }
  if (trace_) renew_trace(occasion);
}

void OpenRun::show_trace(std::shared_ptr<OpenTrace> trace) {
  trace_ = std::move(trace);
  trace_revision_ = new_revision();
  reloaded_.reset();
}

// The page goes on with the trace that it has until the newer one is ready.
void OpenRun::renew_trace(Occasion occasion) {
  const OpenTrace::State newer = reloaded_ ? reloaded_->status().state : OpenTrace::unchanged;
  if (newer == OpenTrace::loading) return;
  if (newer != OpenTrace::unchanged &&
      (newer != OpenTrace::none || trace_->status().state != newer))
    show_trace(reloaded_);
  reloaded_.reset();
  const OpenTrace::Status shown = trace_->status();
  const bool has_rested =
      Clock::now() > trace_->start() + std::max<Clock::duration>(shown.elapsed * (kRestForWork + 1),
                                                                 std::chrono::seconds(3));
  if (!is_trace_stale_ || shown.state == OpenTrace::loading ||
      shown.state == OpenTrace::cancelled || (occasion == polled && !has_rested))
    return;
  reloaded_ = std::make_shared<OpenTrace>(path_, period_, shown.stamp);
  is_trace_stale_ = false;
}

std::shared_ptr<Evidence> OpenRun::evidence() {
  if (!has_evidence_) fail("{}: a trace has no records, dumps or logs", path_);
  const std::lock_guard reading(reading_mutex_);
  std::unique_lock lock(mutex_);
  if (evidence_) return evidence_;
  const int64_t revision = revision_;
  lock.unlock();
  const Clock::time_point start = Clock::now();
  is_reading_ = true;
  const std::shared_ptr<void> done(nullptr, [this](void*) { is_reading_ = false; });
  auto read = read_evidence(path_, options_.search, options_.source_folders);
  const bool is_running = read->verdict().state == verdict::State::running;
  if (is_running) options_.ask_for_samples(path_);
  lock.lock();
  is_running_ = is_running;
  next_poll_ = Clock::now() + std::max<Clock::duration>((Clock::now() - start) * kRestForWork,
                                                        std::chrono::seconds(1));
  if (revision == revision_) evidence_ = read;
  return read;
}

std::shared_ptr<OpenTrace> OpenRun::trace() const {
  const std::lock_guard lock(mutex_);
  if (!trace_) fail("{}: this is no trace", path_);
  return trace_;
}

int64_t OpenRun::trace_revision() const {
  const std::lock_guard lock(mutex_);
  return trace_revision_;
}

Json OpenRun::json() const {
  const std::lock_guard lock(mutex_);
  OpenTrace::Status status = trace_ ? trace_->status() : OpenTrace::Status{OpenTrace::none};
  // Most archives of runs have no trace.
  if (status.state == OpenTrace::failed && has_evidence_ && fingerprint_.inode == 0)
    status = {OpenTrace::none};
  return {{"bytes", fingerprint_.bytes},
          {"state", OpenTrace::kStateNames[status.state]},
          {"progress", status.progress},
          {"error", status.error},
          {"folder", fingerprint_.inode != 0},
          {"from", period_.from},
          {"to", period_.to == trace::Period().to ? Json() : Json(period_.to)},
          {"evidence", has_evidence_},
          {"revision", revision_},
          {"trace_revision", trace_revision_},
          {"reloading", reloaded_ && reloaded_->status().progress > 0}};
}

}  // namespace sonde::serve
