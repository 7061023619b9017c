// Where each living member is, and what it waits for.
#include <algorithm>

#include "stacks/analyze/findings.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

// In uninterruptible sleep in every snapshot, of which there are several.
const Thread* thread_stuck_in_kernel(const Process& process) {
  for (const Thread& thread : process.threads) {
    const auto has_moved = [&](const Thread& t) { return t.tid == thread.tid && t.state != 'D'; };
    if (thread.state == 'D' && thread.usage.io_bytes == 0 && !process.earlier.empty() &&
        std::ranges::none_of(process.earlier, has_moved)) {
      return &thread;
    }
  }
  return nullptr;
}

// What keeps a process from going on, whatever its place in the program.
std::optional<Finding> find_obstacle(const Process& process) {
  if (process.has_crashed() || process.threads.empty() || process.has_ended()) return std::nullopt;
  if (std::ranges::count(process.threads, 'T', &Thread::state) > 0) {
    Finding finding = finding_about(process, Kind::stopped, process.threads.data());
    finding.site = site_of(process, process.threads[0]);
    return finding;
  }
  if (const Thread* thread = thread_stuck_in_kernel(process)) {
    Finding finding = finding_about(process, Kind::in_kernel, thread);
    finding.site = site_of(process, *thread);
    finding.arguments = {{"channel", thread->wait_channel}};
    return finding;
  }
  return find_deadlock(process);
}

Kind position_kind(const Process& process, const Thread& thread, Activity activity) {
  switch (activity) {
    case Activity::stuck: return Kind::stuck;
    case Activity::spinning: return Kind::spinning;
    case Activity::progressing: return does_io(thread) ? Kind::working : Kind::busy;
    default:
      return !is_blocked(process, thread) ? Kind::seen
             : process.is_idle()          ? Kind::stuck
                                          : Kind::blocked;
  }
}

void note_file_lock(const Analysis& analysis, const Process& process, Finding& finding) {
  const FileLock& lock = *process.file_lock;
  const job::Identity* holder = analysis.roster.find(process.host, lock.holder);
  finding.arguments = {{"file", lock.file}};
  finding.kind = lock.holder == process.pid ? Kind::self_locked : Kind::locked_out;
  if (finding.kind == Kind::self_locked || lock.holder == 0) return;
  job::Subject subject{.pid = lock.holder, .program = lock.program};
  if (holder != nullptr && holder->rank && holder->rank != process.rank) {
    finding.kind = Kind::waits_for_lock;
    finding.waits_for.ranks = subject.ranks = {*holder->rank};
  }
  finding.arguments.push_back({"holder", job::nested(subject_message(subject))});
}

Finding position_finding(const Analysis& analysis, const Process& process, const Thread& thread,
                         Activity activity, job::Site site) {
  Finding finding = finding_about(process, position_kind(process, thread, activity), &thread);
  finding.site = std::move(site);
  if (process.is_idle()) finding.when.begin_ns = process.idle->begin_ns;
  if (thread.wait_channel.ends_with("pipe_write"))
    finding.arguments = {{"obstacle", job::nested({"full-pipe"})}};
  if (process.file_lock && activity != Activity::progressing && is_blocked(process, thread))
    note_file_lock(analysis, process, finding);
  return finding;
}

Kind wait_kind(WaitKind kind) {
  switch (kind) {
    case WaitKind::worker: return Kind::waits_for_worker;
    case WaitKind::device: return Kind::waits_for_device;
    case WaitKind::message: return Kind::waits_for_message;
    case WaitKind::collective: return Kind::waits_in_collective;
    default: return Kind::called_abort;
  }
}

void add_worker(const Analysis& analysis, const Member& member, std::vector<Finding>& findings) {
  const Process& process = analysis.processes[member.worker->process];
  const Thread& thread = *member.worker->thread;
  findings.back().waits_for.process = {process.host, *process.pid};
  // Without ranks, the worker is a member itself.
  if (member.rank) {
    findings.push_back(position_finding(analysis, process, thread, activity_of(process, thread),
                                        site_of(process, thread)));
  }
}

void add_position(const Analysis& analysis, const Member& member, std::vector<Finding>& findings) {
  const Process& lead = analysis.processes[member.lead];
  if (!member.rank && find_thread_wait(lead, *member.thread).kind == WaitKind::worker_loop) return;
  Finding& finding = findings.emplace_back(
      position_finding(analysis, lead, *member.thread, member.activity, member.site));
  finding.subject.is_helper = false;
  if (member.wait && member.activity != Activity::progressing) {
    finding.kind = wait_kind(member.wait.kind);
    finding.operation = member.wait.operation;
    finding.arguments = {{"call", member.wait.call}};
    // One glimpse does not show that it waits for long.
    if (member.activity == Activity::unknown && !lead.is_idle())
      finding.basis = job::Basis::inferred;
    if (member.worker) add_worker(analysis, member, findings);
  } else if (!member.rank && analysis.members.size() > 1 && waits_for_child(*member.thread)) {
    finding.kind = Kind::waits_for_child;
  }
}

}  // namespace

void add_positions(const Analysis& analysis, std::vector<Finding>& findings) {
  for (const Member& member : analysis.members) {
    bool is_lead_held = false;
    for (const size_t index : member.processes) {
      std::optional<Finding> obstacle = find_obstacle(analysis.processes[index]);
      if (!obstacle) continue;
      is_lead_held |= index == member.lead;
      obstacle->subject.is_helper &= index != member.lead;
      findings.push_back(std::move(*obstacle));
    }
    if (is_lead_held) continue;
    const Process& lead = analysis.processes[member.lead];
    if (member.thread != nullptr) {
      add_position(analysis, member, findings);
    } else if (member.rank && !lead.threads.empty() && !lead.has_crashed() && !lead.has_ended()) {
      findings.push_back(finding_about(lead, Kind::unheard));
    }
  }
}

}  // namespace sonde::stacks
