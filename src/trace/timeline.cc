#include "trace/timeline.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/program.h"
#include "base/text.h"
#include "record/devices.h"
#include "trace/read/formats.h"
#include "trace/read/msprof/core_tables.h"
#include "trace/read/recording.h"

namespace sonde::trace {
namespace {

namespace fs = std::filesystem;

// The oldest stores are deleted when the cache grows past this.
constexpr uint64_t kCacheBytes = uint64_t{32} << 30;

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

bool read_text(Choice choice, Input& input, Builder& builder, CoreTables& cores) {
  const std::string& file = input.path();
  input.extend(4096);
  if (input.window().empty()) fail("{}: the file is empty", file);
  switch (format_of(file, input.window().substr(0, 4096))) {
    case Format::chrome: return read_chrome_trace(input, choice.source, builder);
    case Format::rocprof_json: return read_rocprof_json(input, choice.source, builder), true;
    case Format::communication: return read_communication(input, choice.source, builder), true;
    case Format::rocprof_table: return read_rocprof_table(input, choice.source, builder), true;
    case Format::samples: return read_device_samples(input, choice.source, builder), true;
    case Format::table: break;
    default: fail("{}: this format cannot be read from a pipe", file);
  }
  if (lower_case(without_compression(file)).ends_with(".json"))
    fail("{}:1: JSON begins with {{ or [, and this does not", file);
  if (CoreTables::fits(input)) {
    cores.read(input, choice.source, builder.warnings);
  } else {
    read_task_table(input, choice.source, builder,
                    choice.has_only_counters ? Kind::core : Kind::kernel);
  }
  return true;
}

const char* why_no_trace(Format format) {
  if (format == Format::chrome || format == Format::table) return "this JSON has no traceEvents";
  if (format == Format::snapshot) return "this pickle is no memory snapshot of PyTorch's";
  return format == Format::database
             ? "this database is not of Nsight Systems, msprof, rocprofv3 or rocmProfileData. "
               "Export one of stc-prof's with: stc-prof dump"
             : "this is no trace of a format that sonde knows; docs/tracing.md lists them";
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
  constexpr size_t kMostOpened = 1000;
  const std::vector<std::string> names = list_files(path, warnings, ".");
  for (const std::string& name : names) {
    const std::string file = join_path(path, name);
    try {
      if (has_trace_name(name) || (names.size() <= kMostOpened &&
                                   is_surely_trace(File(file, without_compression(file) != file))))
        files.push_back(file);
    } catch (const Error&) {
      continue;
    }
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
  if (files_.empty() && paths[0].find("stc-prof.data") != std::string::npos)
    fail("{}: stc-prof's own format is not public; export the trace with: stc-prof dump", paths[0]);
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
  stamp_ = std::hash<std::string>()(stamp);
  if (!is_stream && !writable_cache().empty())
    stem_ = fmt::format("{}-{:016x}", cache_prefix(paths), stamp_);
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
  // False if the file is no trace.
  const auto read = [&](const Choice& choice) {
    const File& file = *choice.file;
    switch (choice.format) {
      case Format::unknown: return false;
      case Format::closed: fail("{}: {}", file.name(), closed_format_advice(file.name()));
      case Format::recording: return Recording(file, files).add_to(builder, choice.source), true;
      case Format::database: return read_database(file, choice.source, builder);
      case Format::xplane: return read_xplane(file, choice.source, builder), true;
      case Format::perfetto: return read_perfetto(file, choice.source, builder), true;
      case Format::snapshot: return read_memory_snapshot(file, choice.source, builder);
      default: break;
    }
    Input input(file);
    input.on_progress = advance;
    return read_text(choice, input, builder, cores);
  };
  for (const Choice& choice : choose_files(files, builder.warnings)) {
    try {
      const bool is_trace = read(choice);
      traces += is_trace ? 1 : 0;
      if (!is_trace && std::ranges::count(paths_, choice.file->name()) > 0)
        fail("{}: {}", choice.file->name(), why_no_trace(choice.format));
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
