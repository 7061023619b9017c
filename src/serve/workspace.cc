#include "serve/workspace.h"

#include <filesystem>

#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"

namespace sonde::serve {
namespace {

namespace fs = std::filesystem;

std::string recent_file() { return cache_folder("recent"); }

std::vector<std::string> read_recent() {
  const std::string content = try_read_file(recent_file()).value_or("");
  std::vector<std::string> paths;
  for (const std::string_view path : split(content, '\0')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

// A home that cannot be written only costs the list.
void update_recent(const std::string& path, bool keeps) try {
  constexpr size_t kMostRecent = 20;
  std::vector<std::string> paths = read_recent();
  std::erase(paths, path);
  paths.resize(std::min(paths.size(), kMostRecent - 1));
  std::string content = keeps ? path + '\0' : "";
  for (const std::string& other : paths) content += other + '\0';
  make_directories(directory_of(recent_file()));
  write_atomically(recent_file(), content, 0600);
} catch (const Error& error) {
  print_warning(error.what());
}

std::vector<fs::directory_entry> cache_files(const std::string& path) {
  const std::string prefix = trace::Timeline::cache_prefix({path});
  std::vector<fs::directory_entry> files;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_of(prefix), error)) {
    if (file.path().native().starts_with(prefix)) files.push_back(file);
  }
  return files;
}

uint64_t size_of(const fs::path& file) {
  std::error_code error;
  const uint64_t size = fs::file_size(file, error);
  return error ? 0 : size;
}

Json entry_json(const std::string& path) {
  uint64_t cached = 0;
  for (const fs::directory_entry& file : cache_files(path)) cached += size_of(file);
  return {{"path", path}, {"name", base_name(path)}, {"cached", cached}};
}

void check_recent(const std::string& path) {
  if (std::ranges::count(read_recent(), path) == 0) fail("{}: it was not opened before", path);
}

}  // namespace

int64_t Workspace::open(const std::string& path, trace::Period period,
                        std::optional<int64_t> replaced) {
  auto run = std::make_shared<OpenRun>(real_path(path), options_, period);
  const std::lock_guard lock(mutex_);
  update_recent(run->path(), true);
  const auto known = std::ranges::find_if(runs_, [&](const auto& entry) {
    return entry.second->path() == run->path() && entry.second->period() == period;
  });
  const int64_t number = replaced ? *replaced : known != runs_.end() ? known->first : next_++;
  runs_[number].swap(run);
  return number;
}

void Workspace::close(int64_t number) {
  const std::shared_ptr<OpenRun> run = find(number);
  const std::lock_guard lock(mutex_);
  runs_.erase(number);
  recent_sizes_.erase(run->path());
}

void Workspace::look_for_changes(OpenRun::Occasion occasion,
                                 const std::function<bool(int64_t)>& is_wanted) const {
  std::unique_lock lock(mutex_);
  const auto runs = runs_;
  lock.unlock();
  for (const auto& [number, run] : runs) {
    if (is_wanted(number)) run->look_for_changes(occasion);
  }
}

std::shared_ptr<OpenRun> Workspace::find(int64_t number) const {
  const std::lock_guard lock(mutex_);
  if (!runs_.contains(number)) fail("that run is not open");
  return runs_.at(number);
}

int64_t Workspace::reopen(const std::string& path) {
  check_recent(path);
  return open(path);
}

void Workspace::forget(const std::string& path) {
  check_recent(path);
  remove_cache(path);
  const std::lock_guard lock(mutex_);
  update_recent(path, false);
}

Json Workspace::runs_json() const {
  const std::lock_guard lock(mutex_);
  Json runs = Json::array();
  for (const auto& [number, run] : runs_) {
    Json& entry = runs.emplace_back(entry_json(run->path()));
    entry["id"] = number;
    entry.update(run->json());
  }
  return runs;
}

Json Workspace::recent_json() const {
  std::vector<std::string> paths = read_recent();
  const std::lock_guard lock(mutex_);
  for (const auto& [number, run] : runs_) std::erase(paths, run->path());
  Json recent = Json::array();
  for (const std::string& path : paths) {
    if (!recent_sizes_.contains(path)) recent_sizes_[path] = Fingerprint::of(path).bytes;
    recent.emplace_back(entry_json(path))["bytes"] = recent_sizes_[path];
  }
  return recent;
}

void remove_cache(const std::string& path) {
  std::error_code error;
  for (const fs::directory_entry& file : cache_files(path)) fs::remove(file, error);
}

}  // namespace sonde::serve
