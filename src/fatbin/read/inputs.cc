#include "fatbin/read/inputs.h"

#include <algorithm>
#include <set>

#include "base/archive.h"
#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

constexpr size_t kSignatureBytes = 24;

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return name.ends_with(end); });
}

bool starts_as_binary(std::string_view head) {
  // Four letters of a bundle's signature could also start a text.
  if (head.starts_with(kBundleMagic.substr(0, 4))) return head.starts_with(kBundleMagic);
  return head.starts_with("!<arch>\n") || starts_with_signature(as_bytes(head));
}

// A file that is named as a binary but has no signature is damaged, or is T-Head's. Linker scripts
// have such names too.
bool is_meant_as_binary(const File& file) {
  const std::string head = file.head(kSignatureBytes);
  if (starts_as_binary(head)) return true;
  if (head.empty() && file.is_on_disk()) file.read(0);  // Throws if it is unreadable, not empty.
  if (head.starts_with("/*") || head.starts_with("INPUT") || head.starts_with("GROUP"))
    return false;
  return ends_with_any(without_compression(file.name()),
                       {".so", ".o", ".a", ".cubin", ".fatbin", ".hsaco", ".hgfb", ".hgbin"});
}

bool is_packed(const std::string& path) {
  if (!is_regular_file(path) || starts_as_binary(read_head(path, kSignatureBytes))) return false;
  const Stream stream(path);
  return stream.is_archive() || stream.is_compressed();
}

class BinaryWalker {
 public:
  BinaryWalker(const std::function<void(Binary)>& visit, std::vector<std::string>& errors)
      : visit_(visit), errors_(errors) {}

  void read_named(const std::string& path) {
    attempt([&] {
      if (is_directory(path)) return read_folder(path);
      if (!is_packed(path)) return read(path);
      for (const File& file : unpack(path, errors_))
        file.name() == path ? read(file) : read_found(file);
    });
  }

 private:
  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      errors_.emplace_back(error.what());
    }
  }

  void read(const File& file) { visit_(read_binary(file.name(), file.map(), true)); }

  void read_found(const File& file) {
    attempt([&] {
      if (is_meant_as_binary(file)) read(file);
    });
  }

  // Archives go by their names here, since checkpoints are zip files too, and large.
  void read_folder(const std::string& folder) {
    Warnings unlisted;
    std::set<std::string> seen;  // A library has several names, all but one of them links.
    for (const std::string& name : list_files(folder, unlisted)) {
      const std::string path = join_path(folder, name);
      if (!seen.insert(real_path(path)).second) continue;
      if (has_packed_name(name) || ends_with_any(name, {".whl", ".egg", ".jar"})) {
        attempt([&] { read_archive_in_folder(path); });
      } else {
        read_found(path);
      }
    }
    std::ranges::move(unlisted.list(), std::back_inserter(errors_));
  }

  void read_archive_in_folder(const std::string& path) {
    if (!is_packed(path)) return read(path);
    for (const File& file : unpack(path, errors_)) read_found(file);
  }

  const std::function<void(Binary)>& visit_;
  std::vector<std::string>& errors_;
};

}  // namespace

void for_each_binary(const std::string& path, const std::function<void(Binary)>& visit,
                     std::vector<std::string>& errors) {
  BinaryWalker(visit, errors).read_named(path);
}

}  // namespace sonde::fatbin
