#include "agent/profiling.h"

#include <pthread.h>

#include "agent/capture.h"
#include "agent/journal.h"
#include "agent/sampling/sampler.h"
#include "agent/sampling/tree_writer.h"
#include "record/request.h"
#include "record/settings.h"

namespace sonde::agent {
namespace {

// The first checkpoints come sooner, since exec and _exit give no warning.
constexpr int64_t kFirstInterval = 10 * kMillisecond;

int owner = 0;  // The process that is being profiled; a child of vfork or clone is not.
std::atomic<int64_t> next_checkpoint_ns;
int64_t interval_ns = 0;

struct ProfileFile {
  Journal::Path path;
  TreeWriter writer;
  int64_t size = 0;
  int64_t compact_size = 0;
};
constinit ProfileFile file;

// Counts are appended as they change. When that has doubled the file, a new one replaces it.
void rewrite() {
  if (file.path.view().empty()) choose_path(file.path, record::kProfileSuffix);
  static constinit Journal::Path draft;
  draft.clear();
  draft << file.path.view() << ".tmp";
  file.writer = {};
  {
    Journal journal(draft, O_CREAT | O_TRUNC);
    file.writer.write(journal);
    file.size = file.compact_size = journal.finish();
  }
  if (file.size < 0 ||
      sys(SYS_renameat, AT_FDCWD, draft.c_str(), AT_FDCWD, file.path.c_str()) != 0) {
    sys(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
    file.size = -1;
  }
}

void heartbeat(int64_t now) {
  const bool has_ended = now >= sampling.settings.end_ns;
  // The clock may have been set back.
  if (now < next_checkpoint_ns && next_checkpoint_ns - now <= kSecond && !has_ended) return;
  try_exclusively([] {
    save_profile();
    interval_ns = std::min(2 * interval_ns, kSecond);
    next_checkpoint_ns = now_ns(CLOCK_REALTIME) + interval_ns;
  });
}

void start() {
  owner = own_pid();
  interval_ns = kFirstInterval;
  next_checkpoint_ns = now_ns(CLOCK_REALTIME) + interval_ns;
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
  sampling.tag = 1;
  sampling.heartbeat = heartbeat;
  pthread_atfork(nullptr, nullptr, start_in_child);
  start();
}

bool is_profiling() { return owner != 0; }

void save_profile() {
  if (owner != own_pid() || tree_nodes().empty()) return;
  constexpr int64_t kSlack = 32 << 10;
  if (file.size <= 0 || file.size > 2 * file.compact_size + kSlack) return rewrite();
  Journal journal(file.path, O_APPEND);
  file.writer.write(journal);
  file.size = journal.finish();
}

}  // namespace sonde::agent
