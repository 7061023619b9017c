// A text file of any size, perhaps compressed, read through a window.
#pragma once

#include "base/archive.h"

namespace sonde {

class Input {
 public:
  // The window starts empty. Throws Error, also for an archive.
  explicit Input(const File& file);
  explicit Input(Stream& stream) : stream_(stream) {}

  const std::string& path() const { return stream_.name(); }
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
  // Whether the end came early, by a read error or a cut-off compressed stream.
  bool is_damaged() const { return !stream_.damage().empty(); }

  // Told after each read how many bytes of the file it took.
  std::function<void(uint64_t)> on_progress;

 private:
  std::unique_ptr<Stream> own_stream_;
  Stream& stream_;
  std::string buffer_;
  std::string earlier_;
  std::string_view window_;
  uint64_t offset_ = 0;
  uint64_t taken_ = 0;
};

// Throws Error if the text starts with UTF-16's byte-order mark.
void refuse_utf16(const std::string& path, std::string_view text);

}  // namespace sonde
