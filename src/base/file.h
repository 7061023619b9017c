// Reading and writing whole files. Everything here throws Error.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/cursor.h"
#include "base/error.h"

namespace sonde {

// Bytes, and whatever keeps them alive.
struct Blob {
  Bytes bytes;
  std::shared_ptr<const void> owner;

  static Blob of(std::string text);
};

// Zeroed memory whose pages cost nothing until they are written.
struct Buffer {
  enum class Use { dense, sparse };  // A dense one gets huge pages.

  explicit Buffer(size_t size, Use use = Use::dense);
  Blob blob() const { return {bytes, owner}; }

  std::span<uint8_t> bytes;
  std::shared_ptr<const void> owner;
};

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Maps a regular file read-only. Devices and pipes are refused without waiting on them.
Blob map_file(const std::string& path);

// Gives back whole pages: a mapped file's are read again if touched, a Buffer's become zero.
void release_pages(Bytes mapped);

// Reads a file or a pipe to its end, and refuses one that is longer than `limit` bytes.
std::string read_file(const std::string& path, size_t limit);

// The same for files that may be gone, such as those under /proc.
std::optional<std::string> try_read_file(const std::string& path, size_t limit = size_t{1} << 28);

// The first `size` bytes of a regular file; empty if it is none or cannot be read.
std::string read_head(const std::string& path, size_t size);

// Whether the file was modified after that time of the wall clock; false if either is not known.
bool is_newer_than(const std::string& path, std::optional<int64_t> time_ns);

// Readers see the old file or the whole new one, never a part.
void write_atomically(const std::string& path, std::string_view content, mode_t mode = 0666);

// Writes all of `content`; false with errno set if that fails.
bool write_all(int fd, std::string_view content);

void make_directories(const std::string& path);
// The same, but the last one is for its owner alone if it is new.
void make_private_directory(const std::string& path);

// Where sonde keeps one kind of cache; empty if the user has no home. It may not exist yet.
std::string cache_folder(std::string_view kind);

// One of the user's settings files. Its folder may not exist yet.
std::string config_file(std::string_view name);

bool is_regular_file(const std::string& path);
bool is_directory(const std::string& path);

// The files below a folder, relative to it and sorted; but none in folders whose names start with
// `passed_over`.
std::vector<std::string> list_files(const std::string& folder, Warnings& warnings,
                                    std::string_view passed_over = {});

// The path without links, or the path as given if it does not exist.
std::string real_path(const std::string& path);

std::string_view base_name(std::string_view path);

// "." for a bare name.
std::string directory_of(std::string_view path);

// `name` alone if it is absolute or `directory` is empty.
std::string join_path(std::string_view directory, std::string_view name);

}  // namespace sonde
