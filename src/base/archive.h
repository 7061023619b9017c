// Files as users send them: tar, zip, gzip, xz, bzip2 and zstd, also inside each other.
#pragma once

#include <functional>

#include "base/file.h"

struct archive;

namespace sonde {

// A file on disk, perhaps compressed, or one that was taken out of an archive.
class File {
 public:
  File(std::string path, bool is_compressed = false)  // NOLINT(google-explicit-constructor)
      : name_(std::move(path)), is_compressed_(is_compressed) {}
  File(std::string name, Blob content) : name_(std::move(name)), content_(std::move(content)) {}

  // A member's name is its archive's, a slash and its own.
  const std::string& name() const { return name_; }
  bool is_on_disk() const { return !content_ && !is_compressed_; }

  // As read_head, read_file and map_file, of the unpacked content.
  std::string head(size_t size) const;
  Blob read(size_t limit) const;
  Blob map() const;

 private:
  friend class Stream;

  std::string name_;
  bool is_compressed_ = false;
  std::optional<Blob> content_;
};

// The unpacked bytes of one file, from its start to its end.
class Stream {
 public:
  using Visit = std::function<void(Stream&)>;

  // "-" is stdin. Throws Error.
  explicit Stream(const File& file);
  Stream(const Stream&) = delete;

  const std::string& name() const { return name_; }
  bool is_archive() const;
  bool is_compressed() const;
  bool is_member() const { return depth_ > 0; }

  // Fills `buffer` unless the stream ends first.
  size_t read(std::span<char> buffer);
  // Why the end came early; empty if it did not.
  const std::string& damage() const { return damage_; }
  // How much of the file itself has been read.
  uint64_t position() const;

  // Visits this stream, or else every file in this archive and in those inside it. A member that
  // cannot be read, or for which `visit` throws Error, adds to `errors`.
  void for_each(const Visit& visit, std::vector<std::string>& errors);

 private:
  using Source = std::function<size_t(std::span<char>)>;

  Stream(Stream& outer, std::string name);
  void pull_from(Source source);
  void open(const std::function<int(archive*)>& attach, bool may_be_archive = true);
  size_t read_plain(std::span<char> buffer);
  void next_header();
  std::string error_text() const;

  std::string name_;
  int depth_ = 0;
  Descriptor file_;
  Blob content_;
  bool is_gzip_ = false;
  bool is_plain_ = false;  // It is on disk as it is, and is read without a copy.
  uint64_t file_position_ = 0;
  Source source_;            // Unless libarchive reads the file itself.
  std::vector<char> block_;  // What was last read from that.
  std::string source_damage_;
  std::shared_ptr<archive> reader_;

  struct Header {
    std::string name;
    bool is_file = false;
  };
  std::optional<Header> header_;  // Absent after the last.
  std::string damage_;
};

// Whether the name ends as an archive's or a compressed file's does.
bool has_packed_name(std::string_view name);

// "train.log" for "train.log.gz".
std::string_view without_compression(std::string_view name);

// The file itself, or the members of an archive whose names are `wanted`. Members, and what comes
// from a pipe, go into a temporary file that has no name. What cannot be read adds to `errors`.
std::vector<File> unpack(const std::string& path, std::vector<std::string>& errors,
                         const std::function<bool(const std::string&)>& wanted = {});

}  // namespace sonde
