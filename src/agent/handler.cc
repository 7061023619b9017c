#include "agent/handler.h"

#include "agent/capture.h"
#include "agent/collectives.h"
#include "agent/dispositions.h"
#include "agent/faults.h"
#include "agent/journal.h"
#include "agent/masks.h"
#include "agent/profiling.h"
#include "agent/resume.h"
#include "agent/sampling/risky_reads.h"
#include "agent/sampling/sampler.h"
#include "agent/threads.h"
#include "record/request.h"

namespace sonde::agent {
namespace {

// A fault is written down before the program's handler runs, which may hang or call _exit(). A
// program that keeps handling faults uses them on purpose, and is not slowed down further.
std::atomic<int> handovers_left = 8;

class AllBlocked {
 public:
  AllBlocked() : mask_(set_signal_mask(~uint64_t{0})) {}
  ~AllBlocked() { set_signal_mask(mask_); }

 private:
  uint64_t mask_;
};

bool was_sent(const siginfo_t& info) { return info.si_code <= 0; }

// Whether returning runs the same instruction into the same fault.
bool will_repeat(const siginfo_t& info) {
  return !was_sent(info) && info.si_signo != SIGTRAP && info.si_signo != SIGTERM &&
         !(info.si_signo == SIGBUS && info.si_code == BUS_MCEERR_AO);
}

// For a fault that does not repeat after all, such as a passing error of a network file system.
void send_later(int signal) {
  sigevent event = {};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  const itimerspec delay = {{}, {1, 0}};
  int timer = 0;
  if (sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0) {
    sys(SYS_timer_settime, timer, 0, &delay, nullptr);
  }
}

// The signal strikes again when the handler returns, so the core dump has the original registers.
void arrange_death(const siginfo_t& info, ucontext_t& context) {
  const std::array<uint64_t, 4> default_action = {};
  sys(SYS_rt_sigaction, info.si_signo, &default_action, nullptr, 8);
  bits_of(context.uc_sigmask) = ~signal_bit(info.si_signo);
  if (will_repeat(info)) {
    send_later(info.si_signo);
  } else if (!send_to_thread(own_tid(), info)) {
    sys(SYS_tgkill, own_pid(), own_tid(), info.si_signo);
  }
}

void die(const siginfo_t& info, ucontext_t& context) {
  // The kernel shields a container's first process from what others send.
  if (own_pid() == 1 && was_sent(info) && info.si_code != SI_TKILL) return;
  set_signal_mask(~uint64_t{0});
  if (info.si_signo != SIGTERM) {
    capture_crash(context, info.si_signo, note_fault(info, context));
    dump_collectives();
  }
  arrange_death(info, context);
}

// Blocks the signal for real and sends it again, for whichever thread wants it.
void postpone(const siginfo_t& info, ucontext_t& context) {
  set_signal_mask(~uint64_t{0});
  bits_of(context.uc_sigmask) |= signal_bit(info.si_signo);
  if (info.si_code == SI_TKILL) {
    send_to_thread(own_tid(), info);
  } else if (sys(SYS_rt_sigqueueinfo, own_pid(), info.si_signo, &info) != 0) {
    sys(SYS_kill, own_pid(), info.si_signo);
  }
}

void hand_over(Disposition disposition, siginfo_t& info, ucontext_t& context) {
  const uint64_t serial = note_fault(info, context);
  const bool is_written = handovers_left > 0 && handovers_left.fetch_sub(1) > 0;
  if (is_written) {
    const AllBlocked blocked;
    capture_handover(context, info.si_signo, serial);
  }
  disposition.call(&info, &context);
  if (info.si_signo == SIGABRT && info.si_code == SI_TKILL) {
    // abort() now restores the default action behind the wrappers' back and raises it again.
    set_signal_mask(~uint64_t{0});
    if (is_in_abort(context)) return die(info, context);
  }
  note_handler_returned(serial);
  if (is_written) {
    const AllBlocked blocked;
    record_recovery(context, serial);
  }
}

void serve(const record::Request& request, ucontext_t& context) {
  set_signal_mask(~uint64_t{0});
  if (request.ticket != 0) capture_on_request(program_context(context), request.ticket);
  answer_capture(program_context(context));
  resume_call(context, request.hint());
}

// Schedulers and launchers signal the job's processes directly, so that is the last chance.
void note_termination(const siginfo_t& info, const ucontext_t& context) {
  static std::atomic<int> noted_in;
  if (noted_in.exchange(own_pid()) == own_pid()) return;
  const AllBlocked blocked;
  const bool is_written = capture_termination(program_context(context), info.si_pid);
  dump_collectives();
  if (!is_written || process_placement().rank < 0) return;
  // Open MPI kills all ranks as soon as one has died, so the others are given time to record.
  std::atomic<uint32_t> never;
  wait_while(never, 0, 400 * kMillisecond);
}

}  // namespace

void handle_signal(int signal, siginfo_t* info, void* raw_context) {
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  const Disposition disposition = disposition_of(signal);
  if (signal == record::kRequestSignal) {
    const auto request = record::Request::of(*info);
    if (request.is_valid()) return serve(request, context);
    if (const Cause cause = cause_of(*info); cause != Cause::foreign && is_profiling()) {
      if (!disposition.is_default()) set_signal_mask(~uint64_t{0});
      // A request that came while this signal was pending has merged with it.
      answer_capture(program_context(context));
      return take_sample(cause, context);
    }
    if (disposition.is_default() && !seems_blocked(signal, context)) return serve({}, context);
  }
  if (is_reading_at_risk()) return was_sent(*info) ? postpone(*info, context) : give_up_reading();
  const bool is_blocked = seems_blocked(signal, context);
  if (is_blocked && (was_sent(*info) || signal == record::kRequestSignal)) {
    return postpone(*info, context);
  }
  if (signal == SIGTERM) note_termination(*info, context);
  if (is_blocked || disposition.is_default()) return die(*info, context);
  if (disposition.is_one_shot()) reset_disposition(signal);
  if (signal == record::kRequestSignal || signal == SIGTERM) {
    return disposition.call(info, raw_context);
  }
  hand_over(disposition, *info, context);
}

}  // namespace sonde::agent
