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

void read_all(std::vector<Input>& inputs, Warnings& warnings) {
  parallel_for(inputs.size(),
               [&](size_t i) { attempt(inputs[i], [&] { read_one(inputs[i], warnings); }); });
}

Inputs join(std::vector<Input> inputs, Warnings& warnings) {
  Inputs all;
  all.processes.reserve(inputs.size());
  for (Input& input : inputs) {
    Inputs part = std::move(input.found);
    std::ranges::move(part.processes, std::back_inserter(all.processes));
    std::ranges::move(part.errors, std::back_inserter(all.errors));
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
  std::vector<Input> inputs;
  for (const std::string& path : paths) inputs.push_back({path});
  read_all(inputs, warnings);
  for (Input& input : inputs) {
    if (!input.is_core) continue;
    attempt(input, [&] {
      input.found.processes.push_back(
          read_core(*elf::Image::open(input.path), {executable}, resolver, warnings).process);
    });
  }
  return join(std::move(inputs), warnings);
}

Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix) {
  std::vector<Input> inputs;
  for (const std::string& name : list_files(folder, warnings)) {
    if (name.starts_with(prefix) && record::part_of(name) == record::Part::process)
      inputs.push_back({join_path(folder, name)});
  }
  read_all(inputs, warnings);
  return join(std::move(inputs), warnings);
}

}  // namespace sonde::stacks
