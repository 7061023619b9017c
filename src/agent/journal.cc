#include "agent/journal.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include "record/request.h"
#include "record/secrets.h"

namespace sonde::agent {
namespace {

using record::terminated;

constexpr size_t kLongestPath = 4096;

FixedText<kLongestPath> folder;
Journal::Path own_path;
int path_owner = 0;         // A forked child inherits `own_path`, and must not write there.
record::Placement initial;  // As the environment had it at exec.
record::Placement placement;
int launcher = 0;
int first_process = 0;  // This one's pid, or a forking parent's, if `sonde run` started it.
int rank_owner = 0;     // The rank's first process, if that is this one or one that forked it.

std::array<uint8_t, size_t{1} << 17> buffer;

std::string_view scratch_read(const char* file, size_t limit) {
  static std::array<char, size_t{1} << 18> scratch;
  return File(file).read(std::span(scratch).first(std::min(limit, scratch.size())));
}

std::string_view environment_of(long pid) {
  FixedText<64> file;
  file << "/proc/" << pid << "/environ";
  return scratch_read(file.c_str(), SIZE_MAX);
}

// False if nothing is left of the room that `sonde run` has kept.
bool draw_on_reserve(size_t size) {
  static Journal::Path path;
  start_with_host(path);
  path << record::kReserveName;
  const File reserve(path.c_str(), O_WRONLY | O_NOFOLLOW);
  const long left = sys(SYS_lseek, reserve.fd(), 0, SEEK_END);
  const long wanted = static_cast<long>(size) + record::kReserveSlack;
  return left > 0 && sys(SYS_ftruncate, reserve.fd(), std::max(left - wanted, 0L)) == 0;
}

}  // namespace

void start_with_host(Journal::Path& path) {
  utsname system = {};
  sys(SYS_uname, &system);
  path.clear();
  path << folder.view() << "/";
  for (const char& c : std::string_view(system.nodename)) {
    path << (c == '/' || c <= ' ' ? "_" : std::string_view(&c, 1));
  }
  path << "-";
}

std::string_view run_folder() { return folder.view(); }

std::string_view journal_name() { return &own_path.view()[folder.view().size() + 1]; }

bool may_grow(const File& file, uint64_t bytes) {
  rlimit limit = {RLIM_INFINITY};
  sys(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
  return sys(SYS_lseek, file.fd(), 0, SEEK_END) + bytes <= limit.rlim_cur;
}

std::string_view own_environment() { return environment_of(own_pid()); }

// Hosts and process ids repeat across containers and exec, so the name has a random part.
void choose_path(Journal::Path& path, std::string_view suffix) {
  auto random = static_cast<uint64_t>(now_ns(CLOCK_REALTIME));
  constexpr int kNonBlocking = 1;
  sys(SYS_getrandom, &random, 5, kNonBlocking);
  start_with_host(path);
  path << own_pid() << "-" << (random << 24 >> 24) << suffix;
}

std::string_view find_variable(char** environment, const char* name) {
  for (char** entry = environment; entry != nullptr && *entry != nullptr; ++entry) {
    if (const auto value = record::find_variable(*entry, name); !value.empty()) return value;
  }
  return {};
}

bool set_up_journal(char** environment) {
  const auto variable = [environment](const char* name) {
    return find_variable(environment, name);
  };
  folder << variable(record::kFolderVariable);
  if (folder.view().empty()) return false;
  initial = placement = record::find_placement(variable);
  launcher = record::parse_count(variable(record::kLauncherVariable));
  const long parent = sys(SYS_getppid);
  if (parent == launcher) first_process = own_pid();
  if (initial.is_ranked() &&
      (parent == launcher ||
       !record::placement_in_environment(environment_of(parent)).has_ranks_of(initial))) {
    rank_owner = own_pid();
    const Journal announce;
  }
  return true;
}

bool journal_exists() { return path_owner == own_pid(); }

record::Placement process_placement() { return placement; }

void change_placement(const record::Placement& changed) {
  placement = changed;
  placement.is_late = 1;
  rank_owner = own_pid();
  const bool is_introduced = journal_exists();
  Journal journal;
  if (is_introduced) journal.add(record::PlacementRecord{placement});
}

bool is_first_process() { return sys(SYS_getppid) == launcher || own_pid() == first_process; }

bool has_lost_launcher() { return own_pid() == first_process && sys(SYS_getppid) != launcher; }

bool is_part_of_job() { return placement.is_ranked() || is_first_process(); }

bool is_close_relative(int pid) {
  const std::string_view block = environment_of(pid);
  return pid == launcher || pid == rank_owner ||
         (record::find_variable(block, record::kFolderVariable) == folder.view() &&
          record::placement_in_environment(block).has_ranks_of(placement));
}

Journal::Journal() {
  if (journal_exists()) {
    file_.emplace(own_path.c_str(), O_WRONLY | O_APPEND);
    return;
  }
  choose_path(own_path, record::kProcessSuffix);
  path_owner = own_pid();
  file_.emplace(own_path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL);
  introduce();
}

Journal::Journal(const Path& other, int flags) : may_use_reserve_(false) {
  file_.emplace(other.c_str(), O_WRONLY | flags);
  if ((flags & O_CREAT) != 0) introduce();
}

Journal::Journal(uint32_t ticket) {
  Path answer;
  answer << folder.view() << "/" << record::kAnswerPrefix << ticket;
  file_.emplace(answer.c_str(), O_WRONLY | O_NOFOLLOW);
  if (sys(SYS_lseek, file_->fd(), 0, SEEK_END) == 0) {
    introduce();
  } else {
    file_.reset();
  }
}

void Journal::introduce() {
  utsname system = {};
  sys(SYS_uname, &system);
  size_ = std::ranges::copy(bytes_of(record::FileHeader()), buffer.data()).out - buffer.data();
  static std::array<char, kLongestPath> program;
  const long length =
      sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program.data(), program.size() - 1);
  program[std::max(length, 0L)] = '\0';
  const std::string_view words = scratch_read("/proc/self/cmdline", kLongestPath);
  record::hide_passwords({const_cast<char*>(words.data()), words.size()});
  const bool is_helper = placement.is_ranked() && rank_owner != own_pid();
  add(record::Process{now_ns(CLOCK_REALTIME), own_pid(), static_cast<int32_t>(sys(SYS_getppid)),
                      initial.rank, kMachine.elf_machine, initial.launcher, is_helper},
      {terminated(system.nodename), terminated(program.data()), as_bytes(words)});
  record::PlacementRecord current{placement};
  current.is_inherited = is_helper;
  add(current);
}

void Journal::append(record::Type type, Bytes record, std::initializer_list<Bytes> tail) {
  record::RecordHeader header{type, static_cast<uint32_t>(record.size())};
  for (const Bytes part : tail) header.size += part.size();
  if (sizeof header + header.size > buffer.size() - size_) flush();
  if (sizeof header + header.size > buffer.size() - size_) return;
  uint8_t* const payload = &buffer[size_ + sizeof header];
  uint8_t* end = std::ranges::copy(record, payload).out;
  for (const Bytes part : tail) end = std::ranges::copy(part, end).out;
  header.checksum = record::checksum({payload, end});
  std::ranges::copy(bytes_of(header), &buffer[size_]);
  size_ = end - buffer.data();
}

void Journal::flush() {
  if (!file_ || size_ == 0) return;
  const uint64_t end = sys(SYS_lseek, file_->fd(), 0, SEEK_END) + size_;
  has_failed_ = has_failed_ || !may_grow(*file_, size_);
  for (size_t left = size_; !has_failed_ && !file_->write({&buffer[size_ - left], left});) {
    left = end - sys(SYS_lseek, file_->fd(), 0, SEEK_END);
    has_failed_ = !may_use_reserve_ || !is_open() || left > size_ || !draw_on_reserve(left);
  }
  size_ = 0;
}

int64_t Journal::finish() {
  flush();
  return has_failed_ ? -1 : sys(SYS_lseek, file_->fd(), 0, SEEK_END);
}

}  // namespace sonde::agent
