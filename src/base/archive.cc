#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <clocale>
#include <cstdlib>
#include <system_error>

#include "base/text.h"

namespace sonde {
namespace {

constexpr size_t kBlockSize = size_t{128} << 10;
constexpr int kDeepestArchive = 8;
constexpr uint64_t kLargestSpool = uint64_t{256} << 30;
constexpr std::string_view kCompressions[] = {".gz", ".xz", ".bz2", ".zst", ".zstd"};

// libarchive gives members' names in the locale's encoding, and sonde's own locale is ASCII.
class Utf8Scope {
 public:
  Utf8Scope() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    earlier_ = uselocale(utf8);
  }
  ~Utf8Scope() { uselocale(earlier_); }

 private:
  locale_t earlier_;
};

// macOS adds one of these for each file that it packs.
bool is_resource_fork(std::string_view name) { return base_name(name).starts_with("._"); }

// Unpacked files, one after another in a temporary file.
class Spool {
 public:
  void add(Stream& stream) {
    if (!file_) create();
    std::vector<char> block(kBlockSize);
    const uint64_t start = end_ = align_up(end_, 64);
    lseek(file_.get(), static_cast<off_t>(start), SEEK_SET);
    while (const size_t size = stream.read(block)) {
      end_ += size;
      if (end_ > kLargestSpool)
        fail("{}: it unpacks to more than the limit of {} GiB", stream.name(), kLargestSpool >> 30);
      if (!write_all(file_.get(), {block.data(), size}))
        fail_errno(stream.name(), ("unpack it in " + folder_).c_str());
    }
    parts_.push_back({stream.name(), start, end_ - start});
  }

  std::vector<File> files() const {
    std::vector<File> files;
    if (parts_.empty()) return files;
    const Blob all = map_file(fmt::format("/proc/self/fd/{}", file_.get()));
    for (const auto& [name, start, size] : parts_)
      files.emplace_back(name,
                         size == 0 ? Blob() : Blob{all.bytes.subspan(start, size), all.owner});
    return files;
  }

 private:
  struct Part {
    std::string name;
    uint64_t start;
    uint64_t size;
  };

  void create() {
    folder_ = environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR");
    std::string path = join_path(folder_, "sonde-XXXXXX");
    file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
    if (!file_) fail_errno(folder_, "make a temporary file");
    unlink(path.c_str());
  }

  std::string folder_;
  Descriptor file_;
  uint64_t end_ = 0;
  std::vector<Part> parts_;
};

void refuse_damage(const Stream& stream) {
  if (!stream.damage().empty()) fail("{}: damaged or cut off: {}", stream.name(), stream.damage());
}

}  // namespace

std::string File::head(size_t size) const {
  if (content_) return std::string(as_text(content_->bytes).substr(0, size));
  if (!is_compressed_) return read_head(name_, size);
  std::string head(size, '\0');
  head.resize(Stream(*this).read(head));
  return head;
}

Blob File::read(size_t limit) const {
  if (is_on_disk()) return Blob::of(read_file(name_, limit));
  if (content_ && content_->bytes.size() <= limit) return *content_;
  std::string content;
  std::vector<char> block(kBlockSize);
  for (Stream stream(*this); content.size() <= limit;) {
    const size_t size = stream.read(block);
    refuse_damage(stream);
    if (size == 0) return Blob::of(std::move(content));
    content.append(block.data(), size);
  }
  fail("{}: larger than the limit of {} MiB", name_, limit >> 20);
}

Blob File::map() const {
  if (!is_compressed_) return content_ ? *content_ : map_file(name_);
  Spool spool;
  Stream stream(*this);
  spool.add(stream);
  refuse_damage(stream);
  return spool.files()[0].map();
}

Stream::Stream(const File& file) : name_(file.name()) {
  if (file.content_) {
    content_ = *file.content_;
    const auto attach = [&](archive* reader) {
      return archive_read_open_memory(reader, content_.bytes.data(), content_.bytes.size());
    };
    open(attach, false);
    return;
  }
  file_ =
      Descriptor(name_ == "-" ? dup(STDIN_FILENO) : ::open(name_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) fail_errno(name_, "open");
  // zlib passes other data through. Unlike libarchive, it gives all that a cut-off gzip stream
  // holds, and the end of a log is what matters most.
  const std::shared_ptr<gzFile_s> gzip(gzdopen(dup(file_.get()), "r"), gzclose);
  is_gzip_ = gzip && gzdirect(gzip.get()) == 0;
  if (is_gzip_ || !is_regular_file(name_)) {
    pull_from([this, gzip](std::span<char> block) {
      const int size = gzread(gzip.get(), block.data(), block.size());
      int error = Z_OK;
      gzerror(gzip.get(), &error);
      if (error != Z_OK)
        source_damage_ = error == Z_ERRNO ? "a read failed" : "bad or missing gzip data";
      file_position_ = std::max<int64_t>(gzoffset(gzip.get()), 0);
      return std::max(size, 0);
    });
    return;
  }
  lseek(file_.get(), 0, SEEK_SET);
  const auto attach = [&](archive* reader) {
    return archive_read_open_fd(reader, file_.get(), kBlockSize);
  };
  open(attach);
  // A log that was truncated while open starts with zeros, as an empty tar does.
  if (!header_ && is_archive() && lseek(file_.get(), 0, SEEK_SET) == 0) open(attach, false);
  if (!is_archive() && !is_compressed()) is_plain_ = true;
}

Stream::Stream(Stream& outer, std::string name) : name_(std::move(name)), depth_(outer.depth_ + 1) {
  if (depth_ > kDeepestArchive)
    fail("{}: archives are nested more than {} deep", name_, kDeepestArchive);
  pull_from([this, &outer](std::span<char> block) {
    const size_t size = outer.read(block);
    source_damage_ = outer.damage_;
    return size;
  });
}

void Stream::pull_from(Source source) {
  source_ = std::move(source);
  block_.resize(kBlockSize);
  const auto pull = [](archive*, void* data, const void** block) {
    Stream& self = *static_cast<Stream*>(data);
    *block = self.block_.data();
    return static_cast<la_ssize_t>(self.source_(self.block_));
  };
  open([&](archive* reader) { return archive_read_open(reader, this, nullptr, pull, nullptr); });
}

void Stream::open(const std::function<int(archive*)>& attach, bool may_be_archive) {
  const Utf8Scope scope;
  reader_.reset(archive_read_new(), archive_read_free);
  // Named, so that it has a section of its own and programs that link libsonde can drop it.
  static constexpr std::array kSupported = {
      archive_read_support_filter_gzip,  archive_read_support_filter_xz,
      archive_read_support_filter_bzip2, archive_read_support_filter_zstd,
      archive_read_support_format_raw,   archive_read_support_format_empty};
  for (const auto support : kSupported) support(reader_.get());
  if (may_be_archive) {
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_zip(reader_.get());
  }
  if (attach(reader_.get()) < ARCHIVE_WARN) fail("{}: damaged or cut off: {}", name_, error_text());
  next_header();
  if (!header_ && damage_.empty()) damage_ = source_damage_;
  if (!header_ && !damage_.empty())
    fail("{}: cannot be read: {}", name_,
         source_damage_.empty() ? damage_ : "damaged or cut off: " + source_damage_);
}

void Stream::next_header() {
  const Utf8Scope scope;
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader_.get(), &entry);
  header_.reset();
  damage_ = status < ARCHIVE_WARN || status == ARCHIVE_RETRY ? error_text() : "";
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return;
  const char* name = archive_entry_pathname(entry);
  header_ = {name != nullptr ? name : "unnamed", archive_entry_filetype(entry) == AE_IFREG};
  if (header_->name.starts_with("./")) header_->name.erase(0, 2);
}

std::string Stream::error_text() const {
  const char* text = archive_error_string(reader_.get());
  return text != nullptr && *text != '\0' ? text : "the data ends early";
}

bool Stream::is_archive() const {
  const int format = archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK;
  return format == ARCHIVE_FORMAT_TAR || format == ARCHIVE_FORMAT_ZIP;
}

bool Stream::is_compressed() const { return is_gzip_ || archive_filter_count(reader_.get()) > 1; }

uint64_t Stream::position() const {
  return is_plain_ || source_ ? file_position_ : archive_filter_bytes(reader_.get(), -1);
}

size_t Stream::read_plain(std::span<char> buffer) {
  const ssize_t count =
      pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(file_position_));
  if (count < 0) damage_ = std::generic_category().message(errno);
  file_position_ += std::max<ssize_t>(count, 0);
  return std::max<ssize_t>(count, 0);
}

// In small steps, since a call that fails drops all that it has read.
size_t Stream::read(std::span<char> buffer) {
  constexpr size_t kStep = size_t{32} << 10;
  if (is_plain_) return read_plain(buffer);
  size_t size = 0;
  while (header_ && damage_.empty() && size < buffer.size()) {
    const la_ssize_t count =
        archive_read_data(reader_.get(), &buffer[size], std::min(kStep, buffer.size() - size));
    if (count <= 0) damage_ = count < 0 ? error_text() : is_archive() ? "" : source_damage_;
    if (count <= 0) break;
    size += count;
  }
  return size;
}

void Stream::for_each(const Visit& visit, std::vector<std::string>& errors) {
  if (!is_archive()) return visit(*this);
  bool has_told_damage = false;
  for (; header_; next_header()) {
    if (!header_->is_file || is_resource_fork(header_->name)) continue;
    const size_t known = errors.size();
    try {
      Stream(*this, name_ + '/' + header_->name).for_each(visit, errors);
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
    has_told_damage = !damage_.empty() && errors.size() > known;
  }
  if (!damage_.empty() && !has_told_damage)
    errors.push_back(fmt::format("{}: damaged or cut off: {}", name_, damage_));
}

bool has_packed_name(std::string_view name) {
  const std::string suffix = lower_case(name.substr(std::min(name.rfind('.'), name.size())));
  return without_compression(name) != name || suffix == ".tar" || suffix == ".zip" ||
         suffix == ".tgz" || suffix == ".txz" || suffix == ".tbz2";
}

std::string_view without_compression(std::string_view name) {
  const size_t dot = std::min(name.rfind('.'), name.size());
  for (const std::string_view suffix : kCompressions) {
    if (equals_ignoring_case(name.substr(dot), suffix)) return name.substr(0, dot);
  }
  return name;
}

std::vector<File> unpack(const std::string& path, std::vector<std::string>& errors,
                         const std::function<bool(const std::string&)>& wanted) {
  Spool spool;
  try {
    Stream whole(path);
    if (!whole.is_archive() && is_regular_file(path)) return {File(path, whole.is_compressed())};
    const auto keep = [&](Stream& stream) {
      if (stream.is_member() && wanted && !wanted(stream.name())) return;
      spool.add(stream);
      refuse_damage(stream);
    };
    whole.for_each(keep, errors);
  } catch (const Error& error) {
    errors.emplace_back(error.what());
  }
  return spool.files();
}

}  // namespace sonde
