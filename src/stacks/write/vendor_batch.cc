#include "stacks/write/vendor_batch.h"

#include <sys/stat.h>

#include <cerrno>

#include "base/parallel.h"
#include "base/terminal.h"
#include "base/text.h"
#include "stacks/read/inputs.h"
#include "stacks/write/vendor_layout.h"

namespace sonde::stacks {
namespace {

// Bounds the memory that a tree of any size takes.
constexpr size_t kFilesAtOnce = 256;

struct Item {
  std::string input;
  std::string name;  // Below the output folder.
  std::string error;
};

std::vector<Item> list_items(const VendorBatch& batch, Warnings& warnings) {
  if (!batch.file.empty()) return {{batch.file, std::string(base_name(batch.file))}};
  if (!is_directory(batch.folder)) fail("{}: no such folder", batch.folder);
  const std::string root = real_path(batch.folder);
  std::vector<Item> items;
  for (const std::string& name : list_files(batch.folder, warnings, kVendorFolderPrefix)) {
    if (std::string_view file = base_name(name); take_prefix(file, batch.mode)) {
      items.push_back({join_path(batch.folder, name), join_path(base_name(root), name)});
    }
  }
  if (items.empty()) fail("{}: no file's name starts with '{}'", batch.folder, batch.mode);
  return items;
}

template <typename Work>
void for_each_item(std::span<Item> items, const Work& work) {
  parallel_for(items.size(), [&](size_t i) {
    try {
      if (items[i].error.empty()) work(i);
    } catch (const Error& error) {
      items[i].error = error.what();
    }
  });
}

void rewrite(std::span<Item> items, const VendorBatch& batch, Resolver& resolver,
             std::string& folder, Warnings& warnings) {
  std::vector<TextDump> dumps(items.size());
  for_each_item(items, [&](size_t i) {
    const std::string& path = items[i].input;
    dumps[i] = parse_text_dump(path, Blob::of(read_file(path, kLargestTextDump)), warnings);
  });
  std::vector<Process*> processes;
  for (TextDump& dump : dumps) {
    for (Process& process : dump.processes) processes.push_back(&process);
  }
  resolver.resolve(processes);
  for (const Process* process : processes) report_problems(*process, warnings);
  if (folder.empty() && !processes.empty()) folder = make_vendor_folder(batch.output);
  for_each_item(items, [&](size_t i) {
    std::string path = join_path(folder, items[i].name);
    // With both suffixes, it cannot replace what the text of the same dump gives.
    if (path.ends_with(".bin")) path += ".txt";
    make_directories(directory_of(path));
    write_atomically(path, to_vendor_layout(dumps[i], batch.full_paths), 0640);
    dumps[i] = {};
  });
}

}  // namespace

std::string make_vendor_folder(const std::string& parent) {
  if (!parent.empty()) make_directories(parent);
  while (true) {
    std::string folder =
        join_path(parent, std::string(kVendorFolderPrefix) + timestamp("%Y%m%d%H%M%S"));
    if (mkdir(folder.c_str(), 0750) == 0) return folder;
    if (errno != EEXIST) fail_errno(folder, "create the folder");
  }
}

VendorResult rewrite_dumps(const VendorBatch& batch, Resolver& resolver, Warnings& warnings) {
  std::vector<Item> items = list_items(batch, warnings);
  VendorResult result;
  const Progress progress("Resolving", items.size());
  for (size_t done = 0; done < items.size(); done += kFilesAtOnce) {
    progress.show(done);
    rewrite(std::span(items).subspan(done, std::min(kFilesAtOnce, items.size() - done)), batch,
            resolver, result.folder, warnings);
  }
  for (Item& item : items) {
    if (!item.error.empty()) result.errors.push_back(std::move(item.error));
  }
  result.written = items.size() - result.errors.size();
  return result;
}

}  // namespace sonde::stacks
