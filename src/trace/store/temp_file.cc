#include "trace/store/temp_file.h"

#include <fcntl.h>
#include <unistd.h>

namespace sonde::trace {

StoreWriteError::StoreWriteError(const std::string& folder)
    : std::runtime_error(
          fmt::format("{}: cannot write the timeline: {}", folder, std::strerror(errno))) {}

TempFile::TempFile(const std::string& folder)
    : path_(fmt::format("{}/{}XXXXXX", folder, kPrefix)), file_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (!file_) throw StoreWriteError(folder);
}

TempFile::~TempFile() { unlink(); }

void TempFile::write(uint64_t offset, Bytes bytes) const {
  for (ssize_t count = 0; !bytes.empty(); bytes = bytes.subspan(count), offset += count) {
    count = pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) throw StoreWriteError(directory_of(path_));
  }
}

void TempFile::read(uint64_t offset, std::span<uint8_t> bytes) const {
  if (pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
      std::ssize(bytes))
    fail_errno(path_, "read");
}

void TempFile::unlink() {
  if (std::exchange(has_name_, false)) ::unlink(path_.c_str());
}

void TempFile::keep(const std::string& path) {
  if (rename(path_.c_str(), path.c_str()) != 0) fail_errno(path, "write");
  has_name_ = false;
}

void Appender::flush() {
  file_->write(offset_, {buffer_->data(), size_});
  offset_ += std::exchange(size_, 0);
}

void Appender::append_and_flush(Bytes bytes) {
  const size_t room = kBuffer - size_;
  append(bytes.first(room));
  flush();
  append(bytes.subspan(room));
}

}  // namespace sonde::trace
