#include "launch/link/folder_link.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "record/layout.h"

namespace sonde::launch {
namespace {

// The board is one file of fixed slots, written in place, so that no reader holds a stale name.
constexpr size_t kSlotSize = 64;
constexpr size_t kProgressSlot = Request::kOccasions;
constexpr size_t kIdSlot = kProgressSlot + 1;

bool is_on_local_disk(const std::string& path) {
  constexpr int64_t kLocal[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                OVERLAYFS_SUPER_MAGIC};
  struct statfs system = {};
  return statfs(path.c_str(), &system) == 0 && std::ranges::count(kLocal, system.f_type) > 0;
}

// A network file system would answer a plain read of an open file from its cache.
Descriptor open_uncached(const std::string& path) {
  Descriptor file(is_on_local_disk(path) ? -1
                                         : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECT));
  return file ? std::move(file) : Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

uint32_t word_in(std::string_view slot) {
  return static_cast<uint32_t>(parse_integer(trim(slot)).value_or(0));
}

}  // namespace

std::vector<std::string> names_in(const std::string& folder, std::string_view prefix,
                                  std::string_view suffix) {
  namespace fs = std::filesystem;
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    std::string name = it->path().filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) names.push_back(std::move(name));
  }
  return names;
}

void FolderLink::prepare(const std::string& folder) {
  write_atomically(join_path(folder, record::kRequestName),
                   fmt::format("{:{}}{:<{}}", "", kIdSlot * kSlotSize, new_ticket(), kSlotSize),
                   0600);
}

Board FolderLink::read_board() {
  if (!reader_) reader_ = open_uncached(join_path(folder_, record::kRequestName));
  alignas(4096) std::array<char, 4096> block = {};
  if (pread(reader_.get(), block.data(), block.size(), 0) < 0) reader_ = Descriptor();
  const auto slot = [&](size_t number) {
    return std::string_view(&block[number * kSlotSize], kSlotSize);
  };
  Board board{.progress = word_in(slot(kProgressSlot)), .epoch = word_in(slot(kIdSlot))};
  for (size_t i = 0; i < board.requests.size(); ++i)
    board.requests[i] = parse_request(slot(i), static_cast<Request::Occasion>(i));
  return board;
}

// Only this slot's bytes may reach the server, or another node's would be overwritten.
void FolderLink::write_slot(size_t number, const std::string& text) {
  if (!writer_) {
    const std::string path = join_path(folder_, record::kRequestName);
    writer_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK |
                                                (is_on_local_disk(path) ? 0 : O_DSYNC)));
  }
  const std::string padded = fmt::format("{:<{}}", text, kSlotSize);
  if (pwrite(writer_.get(), padded.data(), kSlotSize, static_cast<off_t>(number * kSlotSize)) < 0)
    writer_ = Descriptor();
}

void FolderLink::post(const Request& request) { write_slot(request.occasion, to_text(request)); }

void FolderLink::post_progress(uint32_t word) { write_slot(kProgressSlot, std::to_string(word)); }

// Where the folder cannot be written, two reports are better than none.
bool FolderLink::claim(const std::string& event) {
  const std::string path = join_path(folder_, std::string(record::kClaimPrefix) + event);
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) ||
         errno != EEXIST;
}

// In place, which a full disk still allows. Only the first line counts.
void FolderLink::announce(const NodeState& state) {
  const std::string path = join_path(folder_, state.name + std::string(record::kNodeSuffix));
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  write_all(file.get(), to_text(state));
}

std::vector<NodeState> FolderLink::nodes(const std::vector<std::string>& names) {
  constexpr size_t kLongestState = 32 << 10;
  std::vector<std::string> files =
      names.empty() ? names_in(folder_, "", record::kNodeSuffix) : names;
  std::vector<NodeState> states;
  for (std::string& file : files) {
    if (!names.empty()) file += record::kNodeSuffix;
    if (auto state = parse_node_state(read_head(join_path(folder_, file), kLongestState)))
      states.push_back(std::move(*state));
  }
  return states;
}

}  // namespace sonde::launch
