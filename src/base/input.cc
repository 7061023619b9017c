#include "base/input.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace sonde {

Input::Input(std::string path) : path_(std::move(path)), file_(nullptr, gzclose) {
  const int fd = path_ == "-" ? dup(STDIN_FILENO) : open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) fail_errno(path_, "open");
  file_.reset(gzdopen(fd, "r"));
  gzbuffer(file_.get(), 1U << 16);
}

bool Input::extend(size_t size) {
  const bool is_first = offset_ == 0 && window_.empty();
  earlier_.swap(buffer_);
  buffer_.resize(std::max({buffer_.size(), window_.size() + size, size_t{64}}));
  window_.copy(buffer_.data(), window_.size());
  const int count = std::max(0, gzread(file_.get(), &buffer_[window_.size()], size));
  window_ = {buffer_.data(), window_.size() + count};
  if (is_first && (window_.starts_with("\xff\xfe") || window_.starts_with("\xfe\xff")))
    fail("{}: it is UTF-16; save it as UTF-8", path_);
  if (is_first && window_.starts_with("\xEF\xBB\xBF")) consume(3);
  if (on_progress) {
    const uint64_t taken = std::max<int64_t>(gzoffset(file_.get()), taken_);
    on_progress(taken - std::exchange(taken_, taken));
  }
  return count > 0;
}

bool Input::is_damaged() const {
  int error = Z_OK;
  gzerror(file_.get(), &error);
  return error != Z_OK;
}

}  // namespace sonde
