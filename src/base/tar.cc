#include "base/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "base/compression.h"
#include "base/text.h"

namespace sonde {
namespace {

constexpr size_t kMostMembers = 1'000'000;

bool stays_inside(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '/');
  return !name.empty() && parts.size() <= 16 &&
         std::ranges::none_of(parts, [](std::string_view part) {
           return part.empty() || part == "." || part == "..";
         });
}

[[noreturn]] void refuse_tar(const std::string& source, archive* reader) {
  const char* text = archive_error_string(reader);
  fail("{}: cannot be unpacked: {}", source, text != nullptr ? text : "the data ends early");
}

}  // namespace

std::string pack_tar(const std::vector<TarMember>& members) {
  std::string tar;
  const auto append = [](archive*, void* data, const void* block, size_t size) {
    static_cast<std::string*>(data)->append(static_cast<const char*>(block), size);
    return static_cast<la_ssize_t>(size);
  };
  const std::shared_ptr<archive> writer(archive_write_new(), archive_write_free);
  archive_write_set_format_gnutar(writer.get());
  archive_write_open(writer.get(), &tar, nullptr, append, nullptr);
  for (const auto& [name, content] : members) {
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    if (archive_write_header(writer.get(), entry.get()) < ARCHIVE_WARN)
      fail("{}: cannot be packed", name);
    archive_write_data(writer.get(), content.data(), content.size());
  }
  archive_write_close(writer.get());
  return gzip(tar);
}

void extract_tar(const std::string& source, Bytes packed, const std::string& folder, uint64_t limit,
                 const std::function<bool(const std::string&)>& is_wanted, Warnings& warnings) {
  const std::shared_ptr<archive> reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_memory(reader.get(), packed.data(), packed.size()) < ARCHIVE_WARN)
    refuse_tar(source, reader.get());
  make_private_directory(folder);
  uint64_t total = 0;
  for (size_t count = 0;; ++count) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) refuse_tar(source, reader.get());
    total += std::min<uint64_t>(archive_entry_size(entry), limit + 1);
    if (total > limit || count == kMostMembers)
      fail("{}: it unpacks to more than the limit of {} MiB or {} files", source, limit >> 20,
           kMostMembers);
    std::string name =
        archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
    if (name.starts_with("./")) name.erase(0, 2);
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr ||
        !stays_inside(name)) {
      warnings.add(fmt::format("{}: {} is left out, being no plain file inside the folder", source,
                               shortened(name, 200)));
    } else if (is_wanted(name)) {
      const std::string path = join_path(folder, name);
      if (name.find('/') != name.npos) make_directories(directory_of(path));
      const Descriptor file(
          open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
      if (!file) fail_errno(path, "write");
      if (archive_read_data_into_fd(reader.get(), file.get()) != ARCHIVE_OK)
        refuse_tar(source, reader.get());
    }
  }
}

}  // namespace sonde
