// A file in the making, which is gone unless it is kept.
#pragma once

#include "base/file.h"

namespace sonde::trace {

// No Error, since it is not the fault of the input that is being read.
struct NoRoom : std::runtime_error {
  explicit NoRoom(const std::string& folder);  // From errno.
};

class Draft {
 public:
  explicit Draft(const std::string& folder);
  Draft(const Draft&) = delete;
  ~Draft();

  const std::string& path() const { return path_; }

  // All throw Error.
  void write(uint64_t offset, Bytes bytes) const;
  void read(uint64_t offset, std::span<uint8_t> bytes) const;
  // Not even SIGKILL leaves it behind after this.
  void unlink();
  void keep(const std::string& path);

 private:
  std::string path_;
  Descriptor file_;
  bool has_name_ = true;
};

// Writes one run of a draft's bytes, through a buffer.
class Appender {
 public:
  Appender(const Draft& file, uint64_t offset) : file_(&file), offset_(offset) {}

  void append(Bytes bytes) {
    if (bytes.size() > kBuffer - size_) return append_slowly(bytes);
    std::memcpy(buffer_->data() + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void flush();
  uint64_t offset() const { return offset_ + size_; }

 private:
  static constexpr size_t kBuffer = size_t{256} << 10;

  void append_slowly(Bytes bytes);

  const Draft* file_;
  uint64_t offset_;
  size_t size_ = 0;
  std::unique_ptr<std::array<uint8_t, kBuffer>> buffer_{new std::array<uint8_t, kBuffer>};
};

}  // namespace sonde::trace
