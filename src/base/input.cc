#include "base/input.h"

#include <algorithm>
#include <utility>

namespace sonde {

Input::Input(const File& file)
    : own_stream_(std::make_unique<Stream>(file)), stream_(*own_stream_) {
  if (stream_.is_archive()) fail("{}: it is an archive; name one file from it", path());
}

bool Input::extend(size_t size) {
  const bool is_first = offset_ == 0 && window_.empty();
  earlier_.swap(buffer_);
  buffer_.resize(std::max({buffer_.size(), window_.size() + size, size_t{64}}));
  window_.copy(buffer_.data(), window_.size());
  const size_t count = stream_.read({&buffer_[window_.size()], size});
  window_ = {buffer_.data(), window_.size() + count};
  if (is_first) refuse_utf16(path(), window_);
  if (is_first && window_.starts_with("\xEF\xBB\xBF")) consume(3);
  if (on_progress) {
    const uint64_t taken = std::max(stream_.position(), taken_);
    on_progress(taken - std::exchange(taken_, taken));
  }
  return count > 0;
}

void refuse_utf16(const std::string& path, std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail("{}: it is UTF-16; save it as UTF-8", path);
}

}  // namespace sonde
