#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

std::shared_ptr<const void> own_mapping(void* address, size_t size) {
  return {address, [size](void* start) { munmap(start, size); }};
}

struct stat status_of(const std::string& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  return status;
}

}  // namespace

Blob Blob::of(std::string text) {
  auto owner = std::make_shared<const std::string>(std::move(text));
  return {as_bytes(*owner), owner};
}

Buffer::Buffer(size_t size, Use use) {
  if (size == 0) return;
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) fail("out of memory: cannot reserve {} bytes", size);
  madvise(address, size, use == Use::dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  bytes = {static_cast<uint8_t*>(address), size};
  owner = own_mapping(address, size);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Blob map_file(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail_errno(path, "open");
  if (!S_ISREG(status.st_mode)) fail("{}: not a regular file", path);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fstat(file.get(), &status) != 0) fail_errno(path, "open");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) fail_errno(path, "map");
  return {{static_cast<const uint8_t*>(address), size}, own_mapping(address, size)};
}

void release_pages(Bytes mapped) {
  const uint64_t page = getpagesize();
  const auto start = reinterpret_cast<uintptr_t>(mapped.data());
  const uint64_t first = align_up(start, page);
  const uint64_t last = align_down(start + mapped.size(), page);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
}

std::string read_file(const std::string& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file || fstat(file.get(), &status) != 0) fail_errno(path, "open");
  const auto stated_size = static_cast<size_t>(status.st_size);
  std::string content;
  size_t used = 0;
  while (std::max(used, stated_size) <= limit) {
    if (used == content.size()) content.resize(std::max({2 * used, stated_size + 1, size_t{4096}}));
    const ssize_t count = read(file.get(), content.data() + used, content.size() - used);
    if (count < 0 && errno != EINTR) fail_errno(path, "read");
    if (count > 0) used += count;
    if (count == 0) {
      content.resize(used);
      return content;
    }
  }
  fail("{}: larger than the limit of {} MiB", path, limit >> 20);
}

std::optional<std::string> try_read_file(const std::string& path, size_t limit) {
  try {
    if (is_regular_file(path)) return read_file(path, limit);
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string read_head(const std::string& path, size_t size) {
  if (!is_regular_file(path)) return {};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string head(size, '\0');
  head.resize(std::max<ssize_t>(read(file.get(), head.data(), size), 0));
  return head;
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(fd, content.data(), content.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    // Another process that shares the stream may have made it non-blocking.
    if (pollfd writable = {fd, POLLOUT, 0}; count < 0) poll(&writable, 1, -1);
    if (count > 0) content.remove_prefix(count);
  }
  return true;
}

void write_atomically(const std::string& path, std::string_view content, mode_t mode) {
  // A rename would put a file in the place of /dev/null, or of a pipe.
  if (struct stat status = {};
      stat(path.c_str(), &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))) {
    const Descriptor target(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (!target || fcntl(target.get(), F_SETFL, 0) != 0 || !write_all(target.get(), content))
      fail_errno(path, "write");
    return;
  }
  // Process ids repeat across the containers and nodes that share a folder.
  std::random_device random;
  const std::string draft =
      fmt::format("{}/.sonde-{:08x}{:08x}.tmp", directory_of(path), random(), random());
  const int fd = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (fd < 0) fail_errno(path, "write");
  const bool written = write_all(fd, content);
  if (close(fd) == 0 && written && rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  fail_errno(path, "write");
}

void make_directories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("{}: cannot create the folder: {}", path, error.message());
}

void make_private_directory(const std::string& path) {
  make_directories(directory_of(path.substr(0, path.find_last_not_of('/') + 1)));
  if (mkdir(path.c_str(), 0700) != 0 && !is_directory(path)) fail_errno(path, "create the folder");
}

std::string cache_folder(std::string_view kind) {
  std::string cache = environment("XDG_CACHE_HOME");
  if (cache.empty() && !environment("HOME").empty()) cache = environment("HOME") + "/.cache";
  return cache.empty() ? "" : fmt::format("{}/sonde/{}", cache, kind);
}

std::string config_file(std::string_view name) {
  const std::string config = environment("XDG_CONFIG_HOME");
  return fmt::format("{}/sonde/{}", config.empty() ? environment("HOME") + "/.config" : config,
                     name);
}

bool is_regular_file(const std::string& path) { return S_ISREG(status_of(path).st_mode); }

bool is_directory(const std::string& path) { return S_ISDIR(status_of(path).st_mode); }

std::vector<std::string> list_files(const std::string& folder, Warnings& warnings,
                                    std::string_view passed_over) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string inner = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    for (fs::directory_iterator it(join_path(folder, inner), error);
         !error && it != fs::directory_iterator(); it.increment(error)) {
      const std::string name = it->path().filename();
      std::error_code ignored;
      if (it->is_regular_file(ignored)) {
        files.push_back(join_path(inner, name));
      } else if (it->is_directory(ignored) && !it->is_symlink(ignored) &&
                 (passed_over.empty() || !name.starts_with(passed_over))) {
        pending.push_back(join_path(inner, name));
      }
    }
    if (error)
      warnings.add(fmt::format("{}: cannot list: {}", join_path(folder, inner), error.message()));
  }
  std::ranges::sort(files);
  return files;
}

bool is_newer_than(const std::string& path, std::optional<int64_t> time_ns) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  struct stat status = {};
  return time_ns && stat(path.c_str(), &status) == 0 &&
         std::pair<int64_t, int64_t>(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) >
             std::pair(*time_ns / kSecondNs, *time_ns % kSecondNs);
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string join_path(std::string_view directory, std::string_view name) {
  if (directory.empty() || name.starts_with('/')) return std::string(name);
  std::string path(directory);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

}  // namespace sonde
