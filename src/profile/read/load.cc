#include "profile/read/load.h"

#include <algorithm>

#include "base/terminal.h"

namespace sonde::profile {
namespace {

constexpr size_t kLargestProfile = size_t{2} << 30;

bool is_slices(const File& file) { return file.name().ends_with(record::kSlicesSuffix); }

std::vector<File> files_ending(std::string_view suffix, const std::vector<std::string>& paths,
                               Warnings& warnings) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (!is_directory(path) && path.ends_with(suffix)) files.emplace_back(path);
    for (const std::string& name :
         is_directory(path) ? list_files(path, warnings) : std::vector<std::string>()) {
      if (name.ends_with(suffix)) files.emplace_back(join_path(path, name));
    }
  }
  return files;
}

}  // namespace

ProfileFile read_profile(const File& file, Warnings& warnings) {
  return parse_profile_file(file.name(), file.read(kLargestProfile).bytes, warnings);
}

std::vector<File> find_heap_profiles(const std::vector<std::string>& paths, Warnings& warnings) {
  return files_ending(record::kHeapSuffix, paths, warnings);
}

bool has_only_heap_profiles(const std::vector<std::string>& paths) {
  Warnings ignored;
  return !find_heap_profiles(paths, ignored).empty() &&
         files_ending(record::kProfileSuffix, paths, ignored).empty();
}

std::vector<File> find_profiles(const std::vector<std::string>& paths, Warnings& warnings) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (!is_directory(path)) files.emplace_back(path);
    if (const std::string slices = path + std::string(record::kSlicesSuffix);
        is_regular_file(slices))
      files.emplace_back(slices);
    for (const std::string& name :
         is_directory(path) ? list_files(path, warnings) : std::vector<std::string>()) {
      if (name.ends_with(record::kProfileSuffix) || name.ends_with(record::kSlicesSuffix))
        files.emplace_back(join_path(path, name));
    }
  }
  if (std::ranges::all_of(files, is_slices))
    fail(
        "{}: no profile is in this folder: the job was not run with --profile, or ended before its "
        "first sample",
        paths[0]);
  return files;
}

int64_t start_of(const std::vector<File>& files) {
  int64_t start = INT64_MAX;
  Warnings ignored;
  for (const File& file : files) {
    try {
      if (const int64_t own = is_slices(file) ? 0 : read_profile(file, ignored).span.begin_ns;
          own > 0)
        start = std::min(start, own);
    } catch (const Error&) {
      continue;  // Loading it says why.
    }
  }
  return start < INT64_MAX / 2 ? start : 0;
}

Profile load_profile(const std::vector<File>& files, const LoadOptions& options,
                     Warnings& warnings) {
  const record::ProfileSpan span{options.filter.begin_ns, options.filter.end_ns};
  std::map<std::string_view, const File*> slices;
  for (const File& file : files) {
    if (is_slices(file)) slices[file.name()] = &file;
  }
  Builder builder(options.filter);
  const Progress progress("Reading", files.size());
  for (size_t i = 0, failures = slices.size(); i < files.size(); progress.show(++i)) {
    if (is_slices(files[i])) continue;
    try {
      ProfileFile file = read_profile(files[i], warnings);
      const std::string name = files[i].name() + std::string(record::kSlicesSuffix);
      if (file.span.begin_ns != 0 &&
          (span.begin_ns > file.span.begin_ns || span.end_ns < file.span.end_ns))
        keep_between(file, span, name,
                     slices.contains(name) ? slices[name]->read(kLargestProfile).bytes : Bytes(),
                     warnings);
      builder.add(file);
    } catch (const Error& error) {
      if (++failures == files.size()) throw;
      warnings.add(error.what());
    }
  }
  return builder.finish(options.paths, options.inlines, warnings);
}

}  // namespace sonde::profile
