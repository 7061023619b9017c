#include "stacks/read/inputs.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "record/reader.h"
#include "stacks/read/core/core_file.h"
#include "stacks/read/merge.h"
#include "stacks/read/process_file.h"
#include "stacks/read/text_dump.h"

namespace sonde::stacks {
namespace {

constexpr size_t kLargestProcessFile = size_t{2} << 30;

struct Input {
  std::string path;
  bool is_core = false;
  Inputs found;
};

void read_one(Input& input, Warnings& warnings) {
  const std::string& path = input.path;
  const bool is_named_as_process = record::part_of(path) == record::Part::process;
  const std::string head = is_named_as_process ? "" : read_head(path, 64);
  if (is_named_as_process || record::is_process_file(head)) {
    input.found.processes =
        parse_process_file(path, Blob::of(read_file(path, kLargestProcessFile)), warnings);
  } else if (is_core(head)) {
    input.is_core = true;
  } else {
    input.found.processes =
        parse_text_dump(path, Blob::of(read_file(path, kLargestTextDump)), warnings).processes;
  }
}

template <typename Read>
void attempt(Input& input, const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    input.found.errors.emplace_back(error.what());
  }
}

// In batches, so that a large job's processes are not held twice.
template <typename ReadCore>
Inputs read_all(std::span<const std::string> paths, Warnings& warnings, const ReadCore& read_core) {
  constexpr size_t kBatch = 2048;
  Inputs all;
  all.processes.reserve(paths.size());
  for (; !paths.empty(); paths = paths.subspan(std::min(kBatch, paths.size()))) {
    std::vector<Input> inputs;
    for (const std::string& path : paths.first(std::min(kBatch, paths.size())))
      inputs.push_back({path});
    parallel_for(inputs.size(),
                 [&](size_t i) { attempt(inputs[i], [&] { read_one(inputs[i], warnings); }); });
    for (Input& input : inputs) {
      if (input.is_core) attempt(input, [&] { read_core(input); });
      std::ranges::move(input.found.processes, std::back_inserter(all.processes));
      std::ranges::move(input.found.errors, std::back_inserter(all.errors));
    }
  }
  merge_files(all.processes, warnings);
  return all;
}

}  // namespace

bool has_dump_name(const std::string& path) {
  std::string_view name = base_name(path);
  return record::part_of(name) == record::Part::process || take_prefix(name, "stackcore") ||
         take_prefix(name, "coretrace") ||
         (name.find("core") != std::string_view::npos && is_core(read_head(path, 64)));
}

bool has_dump_content(const std::string& path) {
  const std::string head = read_head(path, size_t{64} << 10);
  return record::is_process_file(head) || is_core(head) || starts_text_dump(head);
}

Inputs read_dumps(const std::vector<std::string>& paths, Resolver& resolver, Warnings& warnings,
                  const std::string& executable) {
  return read_all(paths, warnings, [&](Input& input) {
    input.found.processes.push_back(
        read_core(*elf::Image::open(input.path), {executable}, resolver, warnings).process);
  });
}

Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const std::string& name : list_files(folder, warnings)) {
    if (name.starts_with(prefix) && record::part_of(name) == record::Part::process)
      paths.push_back(join_path(folder, name));
  }
  return read_all(paths, warnings, [](const Input&) {});
}

}  // namespace sonde::stacks
