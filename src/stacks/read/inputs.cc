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
  bool is_named = false;  // By the user, rather than found in a folder.
  bool is_core = false;
  Inputs found;
};

bool is_dump_in_folder(const std::string& path) {
  std::string_view name = base_name(path);
  if (name.ends_with(record::kProcessSuffix) || take_prefix(name, "stackcore") ||
      take_prefix(name, "coretrace")) {
    return true;
  }
  if (name.find("core") != std::string_view::npos && is_core(read_head(path, 64))) return true;
  return rank_in_name(path) && looks_like_flight(read_head(path, 4096));
}

void read_one(Input& input, Warnings& warnings) {
  const std::string& path = input.path;
  const std::string head = read_head(path, 64);
  if (record::is_process_file(head) || path.ends_with(record::kProcessSuffix)) {
    input.found.processes.push_back(
        parse_process_file(path, Blob::of(read_file(path, kLargestProcessFile)), warnings));
  } else if (is_core(head)) {
    input.is_core = true;
  } else if (!may_be_flight(head)) {
    input.found.processes =
        parse_text_dump(path, Blob::of(read_file(path, kLargestTextDump)), warnings).processes;
  } else if (std::optional<Flight> flight = parse_flight(path, read_file(path, kLargestFlight))) {
    input.found.flights.push_back(std::move(*flight));
  } else if (input.is_named) {
    fail("{}: this data is no flight-recorder dump", path);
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

void read_all(std::vector<Input>& inputs, Warnings& warnings) {
  parallel_for(inputs.size(),
               [&](size_t i) { attempt(inputs[i], [&] { read_one(inputs[i], warnings); }); });
}

Inputs join(std::vector<Input> inputs, Warnings& warnings) {
  Inputs all;
  for (Input& input : inputs) {
    Inputs part = std::move(input.found);
    std::ranges::move(part.processes, std::back_inserter(all.processes));
    std::ranges::move(part.flights, std::back_inserter(all.flights));
    std::ranges::move(part.errors, std::back_inserter(all.errors));
  }
  keep_latest(all.processes, warnings);
  return all;
}

}  // namespace

Inputs read_inputs(const std::vector<std::string>& paths, Resolver& resolver, Warnings& warnings,
                   const std::string& executable) {
  std::vector<Input> inputs;
  std::vector<std::string> errors;
  constexpr const char* kNothing = ": no run folder and no dump is in this folder";
  for (const std::string& path : paths) {
    const size_t before = inputs.size();
    if (!is_directory(path)) {
      inputs.push_back({path, true});
      continue;
    }
    for (const std::string& name : list_files(path, warnings, kVendorFolderPrefix)) {
      if (is_dump_in_folder(join_path(path, name))) inputs.push_back({join_path(path, name)});
    }
    if (inputs.size() == before) errors.push_back(path + kNothing);
  }
  read_all(inputs, warnings);
  for (Input& input : inputs) {
    if (!input.is_core) continue;
    attempt(input, [&] {
      input.found.processes.push_back(
          read_core(*elf::Image::open(input.path), {executable}, resolver, warnings).process);
    });
  }
  Inputs all = join(std::move(inputs), warnings);
  all.errors.insert(all.errors.begin(), errors.begin(), errors.end());
  if (all.processes.empty() && all.flights.empty() && all.errors.empty()) {
    all.errors.push_back(paths[0] + kNothing);
  }
  return all;
}

Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix) {
  std::vector<Input> inputs;
  for (const std::string& name : list_files(folder, warnings)) {
    if (name.starts_with(prefix) && name.ends_with(record::kProcessSuffix))
      inputs.push_back({join_path(folder, name)});
  }
  read_all(inputs, warnings);
  return join(std::move(inputs), warnings);
}

}  // namespace sonde::stacks
