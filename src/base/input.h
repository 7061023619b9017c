// A file or stdin of any size, plain or gzip, read through a window.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace sonde {

class Input {
 public:
  // "-" is stdin. The window starts empty. Throws Error.
  explicit Input(std::string path);

  const std::string& path() const { return path_; }
  std::string_view window() const { return window_; }
  void consume(size_t size) {
    window_.remove_prefix(size);
    offset_ += size;
  }

  // Adds up to `size` bytes to the window; false at the end. Views of the window stay valid until
  // the second call after this one. A byte-order mark is dropped, and UTF-16 is refused.
  bool extend(size_t size);

  // Of the window's start, in the unpacked text.
  uint64_t offset() const { return offset_; }
  // Whether the end came early, by a read error or a cut-off gzip stream.
  bool is_damaged() const;

  // Told after each read how many bytes of the file it took.
  std::function<void(uint64_t)> on_progress;

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::string earlier_;
  std::string_view window_;
  uint64_t offset_ = 0;
  uint64_t taken_ = 0;
};

}  // namespace sonde
