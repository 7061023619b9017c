#include "stacks/read/inputs.h"

#include <algorithm>

#include "base/launcher_label.h"
#include "base/parallel.h"
#include "base/text.h"
#include "record/reader.h"
#include "stacks/read/binary_dump.h"
#include "stacks/read/core/core_file.h"
#include "stacks/read/core/gpu_core.h"
#include "stacks/read/merge.h"
#include "stacks/read/process_file.h"
#include "stacks/read/text_dump.h"

namespace sonde::stacks {
namespace {

constexpr size_t kLargestProcessFile = size_t{2} << 30;

struct Input {
  File file;
  bool is_core = false;
  Inputs found;
};

void read_one(Input& input, Warnings& warnings) {
  const std::string& path = input.file.name();
  const bool is_named_as_process = record::part_of(path) == record::Part::process;
  const std::string head = is_named_as_process ? "" : input.file.head(64);
  if (is_named_as_process || record::is_process_file(head)) {
    input.found.processes =
        parse_process_file(path, input.file.read(kLargestProcessFile), warnings);
  } else if (is_core(head)) {
    input.is_core = true;
  } else {
    input.found.processes =
        parse_text_dump(path, input.file.read(kLargestTextDump), warnings).processes;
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
Inputs read_all(std::span<const File> files, Warnings& warnings, const ReadCore& read_core) {
  constexpr size_t kBatch = 2048;
  // Values take far more room than stacks, so only so many processes keep theirs: of those that
  // have failed, and of the others unless the job is too large to compare them all.
  constexpr int64_t kMostWithValues = 4096;
  int64_t failed_left = kMostWithValues;
  int64_t others_left = std::ssize(files) <= 2 * kMostWithValues ? kMostWithValues : 0;
  Inputs all;
  all.processes.reserve(files.size());
  for (; !files.empty(); files = files.subspan(std::min(kBatch, files.size()))) {
    std::vector<Input> inputs;
    for (const File& file : files.first(std::min(kBatch, files.size()))) inputs.push_back({file});
    parallel_for(inputs.size(),
                 [&](size_t i) { attempt(inputs[i], [&] { read_one(inputs[i], warnings); }); });
    for (Input& input : inputs) {
      if (input.is_core) attempt(input, [&] { read_core(input); });
      for (Process& process : input.found.processes) {
        if (process.values && --(process.failure ? failed_left : others_left) < 0)
          process.values.reset();
      }
      std::ranges::move(input.found.processes, std::back_inserter(all.processes));
      std::ranges::move(input.found.errors, std::back_inserter(all.errors));
    }
  }
  merge_files(all.processes, warnings);
  return all;
}

// A settings file may have a [stack] section too, but no frames in it.
bool has_stackcore_frame(std::string_view head) {
  const size_t title = head.find("[stack]");
  if (title == std::string_view::npos) return false;
  return std::ranges::any_of(split_lines(head.substr(title)), [](std::string_view line) {
    take_launcher_labels(line);
    line = trim(line);
    return take_frame_number(line) && line.starts_with("0x");
  });
}

}  // namespace

bool has_dump_name(std::string_view path) {
  std::string_view name = base_name(path);
  return record::part_of(name) == record::Part::process || take_prefix(name, "stackcore") ||
         take_prefix(name, "coretrace");
}

DumpSign dump_sign(std::string_view head) {
  if (is_core(head)) return DumpSign::whole;
  take_prefix(head, "\xef\xbb\xbf");
  head = trim(head);
  if (head.starts_with("Signal ") && starts_text_dump(head.substr(0, head.find('\n'))))
    return DumpSign::whole;
  if (head.starts_with("[process") && head.find("crash pid:") != std::string_view::npos)
    return DumpSign::whole;
  if (!has_stackcore_frame(head) || !starts_text_dump(head)) return DumpSign::none;
  return head.starts_with("[stack]") ? DumpSign::whole : DumpSign::quoted;
}

bool has_dump_content(const File& file) {
  const std::string head = file.head(size_t{64} << 10);
  return record::is_process_file(head) || is_core(head) || is_binary_dump(head) ||
         starts_text_dump(head);
}

Inputs read_dumps(const std::vector<File>& files, Resolver& resolver, Warnings& warnings,
                  const std::string& executable) {
  return read_all(files, warnings, [&](Input& input) {
    const elf::Image core(input.file.name(), input.file.map());
    input.found.processes.push_back(
        is_gpu_core(core) ? read_gpu_core(core, warnings)
                          : read_core(core, {executable}, resolver, warnings).process);
  });
}

Inputs read_run_folder(const std::string& folder, Warnings& warnings, std::string_view prefix) {
  std::vector<File> files;
  for (const std::string& name : list_files(folder, warnings, record::kNodesFolder)) {
    if (name.starts_with(prefix) && record::part_of(name) == record::Part::process)
      files.emplace_back(join_path(folder, name));
  }
  return read_all(files, warnings, [](const Input&) {});
}

}  // namespace sonde::stacks
