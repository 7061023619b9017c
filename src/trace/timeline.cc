#include "trace/timeline.h"

#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/launcher_label.h"
#include "base/program.h"
#include "base/text.h"
#include "record/devices.h"
#include "trace/read/msprof/core_tables.h"
#include "trace/read/recording.h"

namespace sonde::trace {
namespace {

namespace fs = std::filesystem;

// The oldest stores are deleted when the cache grows past this.
constexpr uint64_t kCacheBytes = uint64_t{32} << 30;

constexpr const char* kTableFiles =
    "(?i)(op_summary|kernel_details|OpBasicInfo|PipeUtilization|Memory(_\\d+)?\\.|"
    R"(ResourceConflictRatio).*csv)";

bool matches(std::string_view path, const char* pattern) {
  return RE2::FullMatch(std::string(base_name(without_compression(path))),
                        RE2(pattern, RE2::Latin1));
}

bool is_json(std::string_view path) { return matches(path, R"((?i).*\.json)"); }

bool has_trace_name(std::string_view name) {
  return name.ends_with(record::kTraceSuffix) || name.ends_with(record::kDevicesSuffix) ||
         is_json(name) || matches(name, kTableFiles);
}

// A pipe is read as it comes.
std::vector<File> unpack_traces(const std::vector<std::string>& paths,
                                std::vector<std::string>& errors) {
  const auto is_wanted = [](const std::string& name) {
    return has_trace_name(name) || name.ends_with(record::kTextsSuffix);
  };
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (!is_regular_file(path)) {
      files.emplace_back(path);
    } else {
      std::ranges::move(unpack(path, errors, is_wanted), std::back_inserter(files));
    }
  }
  return files;
}

bool looks_like_json(Input& input) {
  input.extend(4096);
  const std::string_view head = trim(input.window());
  return head.starts_with('{') || head.starts_with('[');
}

// Chooses the reader. False if the file is JSON but no trace.
bool read_any(Input& input, const Source& source, Builder& builder, CoreTables& cores, Kind tasks) {
  const std::string& file = input.path();
  if (looks_like_json(input)) return read_chrome_trace(input, source, builder);
  if (input.window().empty()) fail("{}: the file is empty", file);
  if (is_json(file)) fail("{}:1: JSON begins with {{ or [, and this does not", file);
  if (file.ends_with(record::kDevicesSuffix)) {
    read_device_samples(input, source, builder);
  } else if (CoreTables::fits(input)) {
    cores.read(input, source, builder.warnings);
  } else {
    read_task_table(input, source, builder, tasks);
  }
  return true;
}

std::string writable_cache() {
  const std::string folder = cache_folder("traces");
  std::error_code error;
  if (!folder.empty() && fs::create_directories(folder, error))
    fs::permissions(folder, fs::perms::owner_all, error);
  return access(folder.c_str(), W_OK) == 0 ? folder : "";
}

}  // namespace

std::vector<std::string> find_traces(const std::string& path, Warnings& warnings) {
  if (!is_directory(path)) return {path};
  std::vector<std::string> files;
  for (const std::string& name : list_files(path, warnings, ".")) {
    if (has_trace_name(name)) files.push_back(join_path(path, name));
  }
  return files;
}

std::string Timeline::cache_prefix(const std::vector<std::string>& paths) {
  std::string key;
  for (const std::string& path : paths) key += '\n' + real_path(path);
  return fmt::format("{}/{:016x}", cache_folder("traces"), std::hash<std::string>()(key));
}

Timeline::Timeline(const std::vector<std::string>& paths, Period period)
    : paths_(paths), period_(period) {
  for (const std::string& path : paths)
    std::ranges::move(find_traces(path, warnings_), std::back_inserter(files_));
  if (files_.empty()) fail("{}: no trace is there; sonde trace record makes one", paths[0]);
  // Writes through a mapping may not update a file's times, so its head is part of the stamp.
  std::string stamp = fmt::format("{} {}", period.from, period.to);
  bool is_stream = false;
  for (const std::string& file : files_) {
    struct stat status = {};
    is_stream |= file == "-" || (stat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
    bytes_ += status.st_size;
    stamp += fmt::format("{} {} {} {} {}", base_name(file), status.st_size, status.st_ctim.tv_sec,
                         status.st_ctim.tv_nsec, read_head(file, 4096));
  }
  struct stat program = {};
  stat(own_file("bin/sonde").c_str(), &program);
  stamp += std::to_string(program.st_mtim.tv_sec);
  if (!is_stream && !writable_cache().empty())
    stem_ = fmt::format("{}-{:016x}", cache_prefix(paths), std::hash<std::string>()(stamp));
}

void Timeline::prune_cache() const {
  const std::string prefix = cache_prefix(paths_);
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> files;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_of(stem_), error))
    files.emplace(file.last_write_time(error), file);
  uint64_t total = 0;
  for (const auto& [time, file] : files) {
    const std::string path = file.path();
    const bool is_temporary = base_name(path).starts_with(TempFile::kPrefix);
    const bool is_stale = is_temporary
                              ? fs::file_time_type::clock::now() - time > std::chrono::hours(1)
                              : path.starts_with(prefix) && !path.starts_with(stem_);
    if (!is_stale && !is_temporary) total += file.file_size(error);
    if (is_stale || (!is_temporary && total > kCacheBytes)) fs::remove(file, error);
  }
}

void Timeline::build(const std::string& path, const std::function<void(double)>& on_progress) {
  constexpr double kReadingShare = 0.7;
  Builder builder(directory_of(path));
  for (const std::string& warning : warnings_.list()) builder.warnings.add(warning);
  uint64_t done = 0;
  const auto advance = [&](uint64_t bytes) {
    if (on_progress)
      on_progress(kReadingShare * std::min(1.0, static_cast<double>(done += bytes) /
                                                    static_cast<double>(bytes_ + 1)));
  };
  size_t traces = 0;
  CoreTables cores;
  std::vector<std::string> errors;
  const std::vector<File> files = unpack_traces(files_, errors);
  for (const std::string& error : errors) builder.warnings.add(error);
  std::set<std::string> with_json;
  for (const File& file : files) {
    if (matches(file.name(), R"((?i)(trace_view|msprof[_\d]*)\.json.*)"))
      with_json.insert(directory_of(file.name()));
  }
  for (const File& file : files) {
    const std::string& name = file.name();
    const Source source{static_cast<uint64_t>(&file - files.data()), rank_in_path(name)};
    if (name.ends_with(record::kTextsSuffix)) continue;
    try {
      Input input(file);
      input.on_progress = advance;
      const Kind tasks = with_json.contains(directory_of(name)) ? Kind::core : Kind::kernel;
      const bool is_own = name.ends_with(record::kTraceSuffix) && !looks_like_json(input);
      if (is_own) Recording(file, files).add_to(builder, source);
      if (is_own || read_any(input, source, builder, cores, tasks))
        ++traces;
      else if (std::ranges::count(paths_, name) > 0)
        fail("{}: this JSON has no traceEvents", name);
    } catch (const Error& error) {
      if (files.size() == 1) throw;
      builder.warnings.add(error.what());
    }
  }
  cores.add_to(builder);
  const std::vector<std::string> problems = builder.warnings.list();
  if (traces == 0) fail("{}", problems.empty() ? paths_[0] + ": no trace is there" : problems[0]);
  builder.finish(path, period_, [&](double share) {
    if (on_progress) on_progress(kReadingShare + (1 - kReadingShare) * share);
  });
}

const Store& Timeline::store(const std::function<void(double)>& on_progress) {
  if (store_) return *store_;
  std::string path = stem_ + ".store";
  if (!stem_.empty() && is_regular_file(path)) store_ = Store::open(map_file(path));
  if (store_) return *store_;
  if (!stem_.empty()) prune_cache();
  // Without a cache, the store is a temporary file that is removed once it is mapped.
  std::optional<TempFile> temporary;
  try {
    if (stem_.empty()) path = temporary.emplace(fs::temp_directory_path()).path();
    build(path, on_progress);
  } catch (const StoreWriteError& error) {
    if (stem_.empty()) fail("{}; XDG_CACHE_HOME chooses another place", error.what());
    stem_.clear();
    return store(on_progress);
  }
  store_ = Store::open(map_file(path));
  if (!store_) fail("{}: the store is damaged", path);
  return *store_;
}

std::string Timeline::read_cached(std::string_view suffix) const {
  return stem_.empty() ? "" : try_read_file(fmt::format("{}.{}", stem_, suffix)).value_or("");
}

void Timeline::write_cached(std::string_view suffix, std::string_view content) try {
  if (!stem_.empty()) write_atomically(fmt::format("{}.{}", stem_, suffix), content, 0600);
} catch (const Error&) {
  stem_.clear();
}

}  // namespace sonde::trace
