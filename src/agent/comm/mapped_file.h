// A file of this process in the run folder, which is written through memory.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sonde::agent::comm {

using Path = std::array<char, 4096>;

// <run folder>/<host>-<pid>-<number><suffix>. False if there is no run folder.
bool own_file_path(Path& path, int64_t number, std::string_view suffix);

class MappedFile {
 public:
  // False if there is no run folder, or no room in it for `size` bytes.
  bool create(std::string_view suffix, size_t size, size_t largest);

  char* data() const { return data_; }

  // False if the file cannot have that size.
  bool reach(size_t size) { return size <= size_ || extend(size); }

 private:
  bool extend(size_t size);

  char* data_ = nullptr;
  Path path_ = {};
  size_t size_ = 0;
  size_t largest_ = 0;
};

}  // namespace sonde::agent::comm
