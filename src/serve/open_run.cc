#include "serve/open_run.h"

#include "profile/load.h"
#include "trace/analyze/summary_cache.h"
#include "trace/write/summary_json.h"
#include "verdict/saved_names.h"

namespace sonde::serve {

OpenRun::OpenRun(std::string path, symbols::SearchPaths paths, trace::Period period)
    : path_(std::move(path)),
      search_(std::move(paths)),
      period_(period),
      loader_([this] { load(); }) {}

OpenRun::~OpenRun() {
  cancel();
  loader_.join();
}

void OpenRun::load() {
  struct Cancelled {};
  const auto report = [&](Status status) {
    const std::lock_guard lock(status_mutex_);
    status_ = std::move(status);
  };
  try {
    if (Warnings ignored; trace::find_traces(path_, ignored).empty()) return report({"none"});
    timeline_.emplace(std::vector{path_}, period_).store([&](double share) {
      if (is_cancelled_) throw Cancelled();
      report({"loading", share});
    });
    report({"ready", 1});
  } catch (const Cancelled&) {
    report({"cancelled"});
  } catch (const std::exception& error) {
    report({"failed", 0, error.what()});
  }
}

OpenRun::Status OpenRun::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

const trace::Store& OpenRun::store() {
  if (status().state != std::string_view("ready")) fail("{}: no trace is loaded", path_);
  return timeline_->store();
}

std::string OpenRun::summary() {
  const trace::Store& loaded = store();
  return summary_json(cached_summary(*timeline_, [&] { return summarize(loaded, {}); }));
}

const verdict::Run& OpenRun::evidence() {
  const std::lock_guard lock(parts_mutex_);
  if (!is_directory(path_)) fail("{}: only a folder has records, dumps and logs", path_);
  if (!evidence_) evidence_.emplace(std::vector{path_}, verdict::RunOptions{search_}, warnings);
  if (evidence_->is_empty()) fail("{}: no records, dumps or logs are there", path_);
  for (const std::string& error : evidence_->errors()) warnings.add(error);
  return *evidence_;
}

const profile::Profile& OpenRun::profile() {
  const std::lock_guard lock(parts_mutex_);
  if (!is_directory(path_)) fail("{}: only a run folder has a profile", path_);
  if (!profile_)
    profile_ = profile::load_profile(profile::find_profiles({path_}, warnings),
                                     {verdict::with_saved_names(search_, {path_})}, warnings);
  return *profile_;
}

}  // namespace sonde::serve
