#include "agent/heap/heap_file.h"

#include <utility>

#include "agent/heap/ledger.h"
#include "agent/heap/next_allocator.h"
#include "agent/heap/stacks.h"
#include "agent/journal.h"
#include "agent/sampling/batch.h"
#include "agent/sampling/tree_writer.h"

namespace sonde::agent::heap {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

struct HeapFile {
  Journal::Path path;
  TreeWriter writer;
  int64_t size = 0;
  int64_t compact_size = 0;
  record::Placement placement;
  int64_t started_ns = 0;
  int owner = 0;  // A child of vfork or clone must not write here.
  int launcher = 0;
};
constinit HeapFile file;
std::atomic<bool> is_saving;

// As of the last save.
std::atomic<int64_t> saved_held;
std::atomic<int64_t> saved_peak;
std::atomic<int64_t> saved_ns;
// Saving has used its share of the time until then.
std::atomic<int64_t> paid_until_ns;

// The line of /proc/self/status that starts with `name`, in bytes.
uint64_t status_bytes(std::string_view status, std::string_view name) {
  status.remove_prefix(std::min(status.find(name), status.size()));
  uint64_t kib = 0;
  std::from_chars(std::ranges::find_if(status, [](char c) { return c >= '0' && c <= '9'; }),
                  status.end(), kib);
  return kib << 10;
}

void write_totals(Journal& journal) {
  std::array<char, 4096> buffer;
  const std::string_view status = File("/proc/self/status").read(buffer);
  journal.add(record::PlacementRecord{file.placement});
  journal.add(record::ProfileSpan{file.started_ns, now_ns(CLOCK_REALTIME)});
  journal.add(record::HeapTotals{static_cast<uint64_t>(totals.variance),
                                 static_cast<uint64_t>(totals.peak_variance),
                                 status_bytes(status, "VmRSS:"), status_bytes(status, "VmHWM:"),
                                 totals.lost, has_other_allocator()});
}

void write_counts(Journal& journal, bool is_new_file) {
  const size_t nodes = file.writer.write_stacks(journal).size();
  Batch<record::ProfileCount> held(journal, record::Type::profile_counts);
  Batch<record::ProfileCount> peaks(journal, record::Type::heap_peaks);
  for (size_t i = 0; i < nodes; ++i) {
    const auto add = [&](Batch<record::ProfileCount>& batch, int64_t bytes, int64_t& written) {
      if (bytes != (is_new_file ? 0 : written))
        batch.add({i, static_cast<uint64_t>(std::max<int64_t>(bytes, 0))});
      if (bytes != written) written = bytes;
    };
    Account& account = accounts()[i];
    add(held, account.held, account.written);
    add(peaks, held_at_peak(account), account.written_peak);
  }
}

int64_t write(const Journal::Path& path, int flags) {
  Journal journal(path, flags);
  write_counts(journal, (flags & O_CREAT) != 0);
  write_totals(journal);
  return journal.finish();
}

// Counts are appended as they change. When that has doubled the file, a new one replaces it.
void rewrite() {
  if (file.path.view().empty()) choose_path(file.path, record::kHeapSuffix);
  static constinit Journal::Path draft;
  draft.clear();
  draft << file.path.view() << ".tmp";
  file.writer = {};
  file.size = file.compact_size = write(draft, O_CREAT | O_TRUNC);
  if (file.size < 0 ||
      sys(SYS_renameat, AT_FDCWD, draft.c_str(), AT_FDCWD, file.path.c_str()) != 0) {
    sys(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
    file.size = -1;
  }
}

void save() {
  constexpr int64_t kSlack = 64 << 10;
  constexpr int64_t kShare = 200;
  if (is_saving.exchange(true)) return;
  const int64_t before = now_ns(CLOCK_MONOTONIC);
  saved_held = totals.held.load();
  saved_peak = totals.peak.load();
  if (file.size <= 0 || file.size > 2 * file.compact_size + kSlack) {
    rewrite();
  } else {
    file.size = write(file.path, O_APPEND);
  }
  saved_ns = now_ns(CLOCK_MONOTONIC);
  paid_until_ns =
      std::max<int64_t>(paid_until_ns, before) + std::min(kShare * (saved_ns - before), kSecond);
  paid_until_ns = std::min<int64_t>(paid_until_ns, saved_ns + 3 * kSecond);
  is_saving = false;
}

// Growth is saved at any cost: it cannot go on for long, and may be what ends the process.
bool is_urgent() {
  const int64_t peak = totals.peak;
  return peak >= record::kSmallestHeap &&
         (peak - saved_peak >= std::max(4 * kMiB, peak / 32) ||
          totals.held - saved_held >= std::max(256 * kMiB, peak / 4));
}

bool is_affordable_and_due() {
  if (totals.peak < record::kSmallestHeap) return false;
  const int64_t now = now_ns(CLOCK_MONOTONIC);
  const int64_t held = totals.held;
  const bool has_changed = std::abs(held - saved_held) >= std::max(4 * kMiB, held / 32);
  return paid_until_ns - now < 2 * kSecond && (has_changed || now - saved_ns > kSecond);
}

}  // namespace

bool set_up_heap_file(char** environment, const record::Placement& placement) {
  file.placement = placement;
  file.launcher = record::parse_count(find_variable(environment, record::kLauncherVariable));
  forget_heap_file();
  // Given a rank, the journal would announce this process, which the agent has done already.
  static constinit FixedText<4096 + 16> folder;
  folder << record::kFolderVariable << "=" << find_variable(environment, record::kFolderVariable);
  std::array<char*, 2> only_folder = {const_cast<char*>(folder.c_str()), nullptr};
  return set_up_journal(only_folder.data());
}

void forget_heap_file() {
  file.path.clear();
  file.size = 0;
  file.owner = own_pid();
  file.started_ns = now_ns(CLOCK_REALTIME);
  saved_held = saved_peak = saved_ns = paid_until_ns = 0;
  is_saving = false;
}

void set_placement(const record::Placement& placement) {
  file.placement = placement;
  saved_peak = 0;
}

void save_if_due() {
  if (is_saving || !(is_urgent() || is_affordable_and_due()) || file.owner != own_pid()) return;
  call_in_workspace(save);
  // Another thread may have found the file busy meanwhile.
  if (is_urgent()) call_in_workspace(save);
}

void save_at_exit() {
  const bool is_first = sys(SYS_getppid) == file.launcher;
  if (file.owner != own_pid() || totals.peak < (is_first ? 1 : record::kSmallestHeap)) return;
  call_in_workspace(save);
}

}  // namespace sonde::agent::heap
