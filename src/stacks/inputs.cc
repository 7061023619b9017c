#include "stacks/inputs.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "record/reader.h"
#include "stacks/process_file.h"
#include "stacks/text_dump.h"

namespace sonde::stacks {
namespace {

constexpr size_t kLargestProcessFile = size_t{2} << 30;

bool has_dump_name(std::string_view path) {
  std::string_view name = base_name(path);
  return name.ends_with(record::kProcessSuffix) || take_prefix(name, "stackcore") ||
         take_prefix(name, "coretrace");
}

std::vector<Process> read_one(const std::string& path, Warnings& warnings) {
  const std::string head = read_head(path, 64);
  if (record::is_process_file(head) || path.ends_with(record::kProcessSuffix)) {
    return {parse_process_file(path, Blob::of(read_file(path, kLargestProcessFile)), warnings)};
  }
  return parse_text_dump(path, Blob::of(read_file(path, kLargestTextDump)), warnings).processes;
}

// A handler that jumped out of a fault looks like one that never returned, but for the outcome.
void drop_survived_faults(std::vector<Process>& processes) {
  std::set<std::string> failed;
  std::set<std::string> succeeded;
  for (const Process& process : processes) {
    if (process.job)
      (process.job->wait_status == 0 ? succeeded : failed).insert(directory_of(process.source));
  }
  for (Process& process : processes) {
    const std::string folder = directory_of(process.source);
    if (process.aftermath == Aftermath::handler_never_returned && succeeded.contains(folder) &&
        !failed.contains(folder)) {
      process.signal.reset();
      process.threads.clear();
    }
  }
}

}  // namespace

std::vector<std::string> list_files(const std::string& folder, Warnings& warnings) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string inner = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    for (fs::directory_iterator it(join_path(folder, inner), error);
         !error && it != fs::directory_iterator(); it.increment(error)) {
      const std::string name = it->path().filename();
      std::error_code ignored;
      if (it->is_regular_file(ignored)) {
        files.push_back(join_path(inner, name));
      } else if (it->is_directory(ignored) && !it->is_symlink(ignored) &&
                 !name.starts_with(kVendorFolderPrefix)) {
        pending.push_back(join_path(inner, name));
      }
    }
    if (error)
      warnings.add(fmt::format("{}: cannot list: {}", join_path(folder, inner), error.message()));
  }
  std::ranges::sort(files);
  return files;
}

Inputs read_inputs(const std::vector<std::string>& paths, Warnings& warnings) {
  Inputs inputs;
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const size_t before = files.size();
    if (!is_directory(path)) {
      files.push_back(path);
      continue;
    }
    for (const std::string& name : list_files(path, warnings)) {
      if (has_dump_name(name)) files.push_back(join_path(path, name));
    }
    if (files.size() == before)
      inputs.errors.push_back(path + ": no run folder and no dump is in this folder");
  }
  std::vector<std::vector<Process>> found(files.size());
  std::vector<std::string> errors(files.size());
  parallel_for(files.size(), [&](size_t i) {
    try {
      found[i] = read_one(files[i], warnings);
    } catch (const Error& error) {
      errors[i] = error.what();
    }
  });
  for (size_t i = 0; i < files.size(); ++i) {
    std::ranges::move(found[i], std::back_inserter(inputs.processes));
    if (!errors[i].empty()) inputs.errors.push_back(std::move(errors[i]));
  }
  drop_survived_faults(inputs.processes);
  return inputs;
}

}  // namespace sonde::stacks
