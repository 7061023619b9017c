#include "serve/open_trace.h"

#include "trace/analyze/summary_cache.h"
#include "trace/write/summary_json.h"

namespace sonde::serve {

OpenTrace::OpenTrace(std::string path, trace::Period period, size_t known_stamp)
    : path_(std::move(path)), loader_([=, this] { load(period, known_stamp); }) {}

OpenTrace::~OpenTrace() {
  cancel();
  loader_.join();
}

void OpenTrace::report(State state, double progress, std::string error) {
  const std::lock_guard lock(status_mutex_);
  status_ = {state, progress, std::move(error), timeline_ ? timeline_->stamp() : 0,
             std::chrono::steady_clock::now() - start_};
}

void OpenTrace::load(trace::Period period, size_t known_stamp) {
  struct Cancelled {};
  try {
    if (Warnings ignored; trace::find_traces(path_, ignored).empty()) return report(none);
    if (timeline_.emplace(std::vector{path_}, period).stamp() == known_stamp)
      return report(unchanged);
    timeline_->store([&](double share) {
      if (is_cancelled_) throw Cancelled();
      report(loading, share);
    });
    report(ready, 1);
  } catch (const Cancelled&) {
    report(cancelled);
  } catch (const std::exception& error) {
    report(failed, 0, error.what());
  }
}

OpenTrace::Status OpenTrace::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

const trace::Store& OpenTrace::store() {
  if (status().state != ready) fail("{}: no trace is loaded", path_);
  return timeline_->store();
}

std::string OpenTrace::summary() {
  const trace::Store& loaded = store();
  const std::lock_guard lock(parts_mutex_);
  return summary_json(cached_summary(*timeline_, [&] { return summarize(loaded, {}); }));
}

const trace::Survey& OpenTrace::survey() {
  const std::lock_guard lock(parts_mutex_);
  return survey_ ? *survey_ : survey_.emplace(store(), everything_);
}

const std::vector<std::vector<uint64_t>>& OpenTrace::collectives() {
  const std::lock_guard lock(parts_mutex_);
  if (!collectives_) collectives_ = match_collectives(survey(), true).instances;
  return *collectives_;
}

}  // namespace sonde::serve
