// A temporary file, which is deleted unless keep() renames it.
#pragma once

#include "base/file.h"

namespace sonde::trace {

// Not derived from Error, so that a full disk is not reported as damage in the input.
struct StoreWriteError : std::runtime_error {
  explicit StoreWriteError(const std::string& folder);  // From errno.
};

class TempFile {
 public:
  static constexpr std::string_view kPrefix = "draft-";

  explicit TempFile(const std::string& folder);
  TempFile(const TempFile&) = delete;
  ~TempFile();

  const std::string& path() const { return path_; }

  // All throw Error.
  void write(uint64_t offset, Bytes bytes) const;
  void read(uint64_t offset, std::span<uint8_t> bytes) const;
  // Removes the name but keeps the file open, so that not even SIGKILL leaves it behind.
  void unlink();
  void keep(const std::string& path);

 private:
  std::string path_;
  Descriptor file_;
  bool has_name_ = true;
};

// Buffered sequential writes to a TempFile, from an offset on.
class Appender {
 public:
  Appender(const TempFile& file, uint64_t offset) : file_(&file), offset_(offset) {}

  void append(Bytes bytes) {
    if (bytes.size() > kBuffer - size_) return append_and_flush(bytes);
    std::memcpy(buffer_->data() + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void flush();
  uint64_t offset() const { return offset_ + size_; }

 private:
  static constexpr size_t kBuffer = size_t{256} << 10;

  void append_and_flush(Bytes bytes);

  const TempFile* file_;
  uint64_t offset_;
  size_t size_ = 0;
  std::unique_ptr<std::array<uint8_t, kBuffer>> buffer_{new std::array<uint8_t, kBuffer>};
};

}  // namespace sonde::trace
