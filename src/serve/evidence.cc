#include "serve/evidence.h"

#include "profile/read/load.h"
#include "verdict/performance.h"

namespace sonde::serve {

Evidence::Evidence(std::shared_ptr<const verdict::Run> run, verdict::Verdict verdict,
                   const std::vector<std::string>& paths, std::vector<std::string> source_folders,
                   const std::vector<std::string>& earlier_warnings)
    : run_(std::move(run)),
      verdict_(std::move(verdict)),
      source_folders_(std::move(source_folders)) {
  for (const std::string& path : paths) paths_.push_back(real_path(path));
  for (const std::string& warning : earlier_warnings) warnings.add(warning);
  find_extent();
}

void Evidence::find_extent() {
  const auto add = [&](std::optional<int64_t> time_ns) {
    if (time_ns <= 0) return;
    begin_ns_ = begin_ns_ == 0 ? *time_ns : std::min(begin_ns_, *time_ns);
    end_ns_ = std::max(end_ns_, *time_ns);
  };
  for (const auto* list : {&run_->stacks().supervisors, &run_->stacks().processes}) {
    for (const stacks::Process& process : *list) {
      add(process.start_ns);
      add(process.time_ns);
      if (process.supervision) add(process.supervision->watch.ended_ns);
    }
  }
  for (const system::Node& node : run_->system().nodes) {
    add(node.samples.front().time_ns);
    add(node.samples.back().time_ns);
  }
}

const profile::Profile* Evidence::load(const std::vector<File>& files,
                                       std::optional<profile::Profile>& loaded) {
  if (files.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  if (!loaded) loaded = profile::load_profile(files, {run_->paths()}, warnings);
  return &*loaded;
}

const profile::Profile* Evidence::profile() { return load(run_->profiles(), profile_); }
const profile::Profile* Evidence::heap() { return load(run_->heaps(), heap_); }

// An archive's member is named as if the archive were a folder.
bool Evidence::holds(const std::string& file) const {
  std::string outer = file;
  while (!is_regular_file(outer) && outer.find('/', 1) != outer.npos)
    outer.resize(outer.rfind('/'));
  const std::string real = real_path(outer);
  return std::ranges::any_of(paths_, [&](const std::string& path) {
    return real == path || real.starts_with(join_path(path, ""));
  });
}

std::shared_ptr<Evidence> read_evidence(const std::string& path, const symbols::SearchPaths& search,
                                        const std::vector<std::string>& source_folders) {
  Warnings warnings;
  const std::vector paths = {path};
  auto run = std::make_shared<verdict::Run>(paths, verdict::RunOptions{search}, warnings);
  if (run->is_empty())
    fail("{}",
         run->errors().empty() ? path + ": no records, dumps or logs are there" : run->errors()[0]);
  for (const std::string& error : run->errors()) warnings.add(error);
  verdict::Verdict verdict = judge(*run, warnings);
  return std::make_shared<Evidence>(std::move(run), std::move(verdict), paths, source_folders,
                                    warnings.list());
}

}  // namespace sonde::serve
