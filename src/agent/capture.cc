#include "agent/capture.h"

#include <sys/resource.h>

#include <cstdlib>

#include "agent/commands.h"
#include "agent/faults.h"
#include "agent/profiling.h"
#include "agent/python_ends.h"
#include "agent/snapshot_writer.h"
#include "record/request.h"
#include "unwind/eh_frame.h"

namespace sonde::agent {
namespace {

// Who is capturing, as pid << 32 | tid. A forked child takes it from its parent's threads.
std::atomic<uint64_t> holder;

// The thread's own stack may be overflowed, or be a runtime's tiny alternate stack.
alignas(16) std::array<uint8_t, size_t{128} << 10> capture_stack;

uint64_t own_name() { return static_cast<uint64_t>(own_pid()) << 32 | own_tid(); }

bool try_lock(uint64_t self) {
  uint64_t current = holder;
  return current >> 32 != self >> 32 && holder.compare_exchange_strong(current, self);
}

// False if this thread has the lock already: it has outlived its own crash.
bool lock(const ucontext_t* context) {
  for (const uint64_t self = own_name(); holder != self;) {
    if (try_lock(self)) return true;
    if (context != nullptr) answer_capture(*context);
    std::atomic<uint32_t> never;
    wait_while(never, 0, kMillisecond);
  }
  return false;
}

enum class After : uint8_t { unlock, keep_lock };

template <typename Work>
void exclusively(const ucontext_t* context, After after, Work work) {
  if (!lock(context)) return;
  call_on_stack(work, capture_stack.end());
  if (after == After::unlock) holder = 0;
}

// Running out of descriptors is a way to crash, and a dying process can spare some.
void free_descriptors() {
  rlimit limit = {};
  {
    const File needed[] = {File("/", O_PATH), File("/", O_PATH), File("/", O_PATH)};
    if (needed[2].fd() != -EMFILE) return;
  }
  if (sys(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit) != 0) return;
  for (rlim_t fd = limit.rlim_cur - 1; fd + 6 > limit.rlim_cur && fd > 2; --fd) sys(SYS_close, fd);
}

void write_all_threads(const unwind::Registers& own, const ucontext_t* context,
                       record::Snapshot header) {
  OtherThreads others;
  others.hold(OtherThreads::Future::dies);
  Journal journal;
  write_snapshot(journal, header, own, others, {context});
}

void write_and_go_on(Journal& journal, const ucontext_t& context, record::Reason reason,
                     bool has_values) {
  OtherThreads others;
  others.hold(OtherThreads::Future::goes_on);
  write_snapshot(journal, {.reason = reason}, registers_of(context), others,
                 {&context, 0, has_values});
  OtherThreads::release();
}

// Whether the stack passes through the place at which `fault` happened.
bool is_inside_handler(const unwind::Registers& own, const record::Fault& fault) {
  OwnSpace space;
  unwind::Unwinder unwinder(space, kMachine, nullptr, own);
  while (unwinder.step()) {
    if (unwinder.frame().pc == fault.registers.values[kMachine.pc] &&
        unwinder.frame().sp == fault.registers.values[kMachine.sp]) {
      return true;
    }
  }
  return false;
}

std::atomic<int> exit_recorded_in;  // A pid, since a forked child has its own exit to record.

bool is_worth_recording(int status) {
  return (status & 0xff) != 0 &&
         (journal_exists() || is_first_process() || is_python_program() || is_users_program());
}

// Of the calling thread alone.
template <typename Work>
void with_own_stack(const Work& work) {
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  const unwind::Registers own = current_registers();
  exclusively(nullptr, After::unlock, [&] { work(own); });
  set_signal_mask(mask);
}

void write_own_end(const unwind::Registers& own, record::Snapshot header,
                   const Extras& extras = {}) {
  if (header.reason == record::Reason::failing_exit &&
      exit_recorded_in.exchange(own_pid()) == own_pid())
    return;
  if (!is_first_process()) open_commands_file();
  Journal journal;
  write_own_stack(journal, header, own, extras);
}

}  // namespace

void try_exclusively(void (*work)()) {
  if (!try_lock(own_name())) return;
  call_on_stack(work, capture_stack.end());
  holder = 0;
}

void call_exclusively(void (*work)()) {
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  exclusively(nullptr, After::unlock, work);
  set_signal_mask(mask);
}

void capture_crash(const ucontext_t& context, int signal, uint64_t serial) {
  exclusively(&context, After::keep_lock, [&] {
    free_descriptors();
    write_all_threads(registers_of(context), &context, {0, record::Reason::crash, signal, serial});
    save_profile();
  });
}

// A program that keeps handling faults uses them on purpose.
void capture_handover(const ucontext_t& context, int signal, uint64_t serial) {
  exclusively(&context, After::unlock, [&] {
    const bool has_values = serial <= 2;
    Journal journal;
    write_snapshot(journal, {0, record::Reason::handed_over, signal, serial}, registers_of(context),
                   OtherThreads(), {&context, 0, has_values});
  });
}

void capture_on_request(const ucontext_t& context, uint32_t ticket) {
  exclusively(&context, After::unlock, [&] {
    Journal journal(ticket);
    if (journal.is_open())
      write_and_go_on(journal, context, record::Reason::asked,
                      (ticket & record::kAsksForValues) != 0);
  });
}

bool capture_termination(const ucontext_t& context, int sender) {
  bool is_written = false;
  exclusively(&context, After::unlock, [&] {
    save_profile();
    // A job that ends its own helpers is healthy, and `sonde run` has taken its own snapshots.
    if (is_close_relative(sender)) return;
    Journal journal;
    write_and_go_on(journal, context, record::Reason::terminated, true);
    is_written = true;
  });
  return is_written;
}

void record_recovery(const ucontext_t& context, uint64_t serial) {
  exclusively(&context, After::unlock, [&] { Journal().add(record::Recovered{serial}); });
}

bool is_in_abort(const ucontext_t& context) {
  bool found = false;
  exclusively(&context, After::unlock, [&] {
    const auto abort_address = reinterpret_cast<uint64_t>(&abort);
    OwnSpace space;
    const unwind::Module* libc = space.module_at(abort_address);
    unwind::Fde fde;
    if (libc == nullptr || !find_fde(space, *libc, abort_address, fde)) return;
    unwind::Unwinder unwinder(space, kMachine, nullptr, registers_of(context));
    for (int depth = 0; depth < 5 && unwinder.step(); ++depth) {
      found |= fde.begin < unwinder.frame().pc && unwinder.frame().pc <= fde.end;
    }
  });
  return found;
}

void record_failing_exit(int status) {
  if (open_fault() || !is_worth_recording(status)) return;
  with_own_stack([&](const unwind::Registers& own) {
    write_own_end(own, {0, record::Reason::failing_exit, status});
  });
}

void record_exit(int status) {
  const std::optional<record::Fault> fault = open_fault();
  const bool is_failure = is_worth_recording(status);
  const bool needs_status = is_failure || journal_exists() || has_lost_launcher();
  if (!fault && !needs_status && !is_profiling()) return;
  const record::Exit exit{now_ns(CLOCK_REALTIME), status};
  with_own_stack([&](const unwind::Registers& own) {
    if (fault && is_inside_handler(own, *fault)) {
      write_all_threads(own, nullptr, {0, record::Reason::exit_in_handler, 0, fault->serial});
      OtherThreads::release();
    }
    if (is_failure && !is_first_process()) open_commands_file();
    // The status goes first, since a launcher may kill this process at any moment.
    if (needs_status) Journal().add(exit);
    if (is_failure) write_own_end(own, {0, record::Reason::failing_exit, status});
    save_profile();
  });
}

void record_last_words(const record::LastWords& words, std::string_view text) {
  with_own_stack([&](const unwind::Registers& own) {
    constexpr char kNul = '\0';
    Journal().add(words, {as_bytes(text), bytes_of(kNul)});
    write_own_end(own, {0, record::Reason::failing_exit, words.code});
    save_profile();
  });
}

void record_python_end(record::Reason reason, uint64_t exception, int32_t status,
                       std::string_view words) {
  with_own_stack([&](const unwind::Registers& own) {
    write_own_end(own, {0, reason, status}, {.exception = exception, .words = words});
  });
}

}  // namespace sonde::agent
