#include "agent/profiling.h"

#include <pthread.h>

#include <utility>

#include "agent/capture.h"
#include "agent/journal.h"
#include "agent/sampling/sampler.h"
#include "agent/sampling/tree_writer.h"
#include "record/request.h"
#include "record/settings.h"

// Null unless the library of --profile-memory is loaded.
extern "C" [[gnu::weak, gnu::visibility("default")]] void sonde_heap_set_placement(
    const sonde::record::Placement* placement);

namespace sonde::agent {
namespace {

// The first checkpoints come sooner, since exec and _exit give no warning.
constexpr int64_t kFirstInterval = 10 * kMillisecond;
constexpr int64_t kShortestSliced = 100 * kMillisecond;

int owner = 0;  // The process that is being profiled; a child of vfork or clone is not.
std::atomic<int64_t> next_checkpoint_ns;
int64_t started_ns = 0;
int64_t sliced_ns = 0;  // The end of the last slice.

struct ProfileFile {
  Journal::Path path;
  TreeWriter writer;
  int64_t size = 0;
  int64_t compact_size = 0;
};
constinit ProfileFile file;

void write_counts(Journal& journal) {
  file.writer.write(journal);
  journal.add(
      record::ProfileSpan{started_ns, std::min(now_ns(CLOCK_REALTIME), sampling.settings.end_ns)});
}

// Counts are appended as they change. When that has doubled the file, a new one replaces it.
void rewrite() {
  if (file.path.view().empty()) choose_path(file.path, record::kProfileSuffix);
  static constinit Journal::Path draft;
  draft.clear();
  draft << file.path.view() << ".tmp";
  file.writer = {};
  {
    Journal journal(draft, O_CREAT | O_TRUNC);
    write_counts(journal);
    file.size = file.compact_size = journal.finish();
  }
  if (file.size < 0 ||
      sys(SYS_renameat, AT_FDCWD, draft.c_str(), AT_FDCWD, file.path.c_str()) != 0) {
    sys(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
    file.size = -1;
  }
}

// Slices grow with the age of the process, so that a month makes about 400.
void save_slice(int64_t now) {
  if (file.size <= 0 || now - sliced_ns < (now - started_ns) / 32) return;
  static constinit Journal::Path path;
  path.clear();
  path << file.path.view() << record::kSlicesSuffix;
  Journal journal(path, sliced_ns == started_ns ? O_CREAT : O_APPEND);
  write_slice(journal, {std::exchange(sliced_ns, now), now});
}

// Not at the start: a wrapper that enters a namespace before its exec must have only one thread.
void watch_main_thread() {
  if (sampling.settings.wall || sampling.has_main_waits || !process_placement().is_ranked() ||
      own_tid() != own_pid())
    return;
  sampling.has_main_waits = true;
  if (sampling.settings.clock != record::Clock::monotonic) start_watching_blocked_threads();
}

void heartbeat(int64_t now) {
  const bool has_ended = now >= sampling.settings.end_ns;
  // The clock may have been set back.
  if (now < next_checkpoint_ns && next_checkpoint_ns - now <= kSecond && !has_ended) return;
  try_exclusively([] {
    save_profile();
    const int64_t saved_ns = now_ns(CLOCK_REALTIME);
    if (saved_ns - started_ns > kShortestSliced) save_slice(saved_ns);
    next_checkpoint_ns =
        saved_ns + std::clamp((saved_ns - started_ns) / 12, 2 * kFirstInterval, kSecond);
    watch_main_thread();
  });
}

void start() {
  owner = own_pid();
  next_checkpoint_ns = now_ns(CLOCK_REALTIME) + kFirstInterval;
  sliced_ns = started_ns = std::max(now_ns(CLOCK_REALTIME), sampling.settings.start_ns);
  add_own_thread();
  if (sampling.settings.wall && sampling.settings.clock != record::Clock::monotonic) {
    start_watching_blocked_threads();
  }
}

void start_in_child() {
  forget_parents_sampling();
  file.path.clear();
  file.size = 0;
  start();
}

}  // namespace

void set_up_profiling(std::string_view text) {
  using record::take_number;
  const record::ProfileSettings settings{
      take_number(text), static_cast<record::Clock>(take_number(text)), take_number(text) != 0,
      take_number(text), take_number(text)};
  if (settings.period_ns <= 0 || !record::is_chosen(text, process_placement().rank) ||
      now_ns(CLOCK_REALTIME) >= settings.end_ns ||
      !set_up_sampling(settings, record::kRequestSignal)) {
    return;
  }
  sampling.tag = record::kSampled;
  sampling.has_labels = true;
  sampling.heartbeat = heartbeat;
  pthread_atfork(nullptr, nullptr, start_in_child);
  start();
}

bool is_profiling() { return owner != 0; }

void rewrite_profile() {
  file.size = 0;
  const record::Placement placement = process_placement();
  if (sonde_heap_set_placement != nullptr) sonde_heap_set_placement(&placement);
}

void save_profile() {
  if (owner != own_pid() || tree_nodes().empty()) return;
  constexpr int64_t kSlack = 32 << 10;
  if (file.size <= 0 || file.size > 2 * file.compact_size + kSlack) return rewrite();
  Journal journal(file.path, O_APPEND);
  write_counts(journal);
  file.size = journal.finish();
}

}  // namespace sonde::agent
