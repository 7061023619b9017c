#include "agent/comm/mpi/recorder.h"

#include <algorithm>
#include <cerrno>
#include <span>

#include "agent/comm/mpi/session.h"
#include "agent/comm/word_map.h"

namespace sonde::agent::comm {
namespace {

using format::Action;

// Where a call has each argument; -1 if it has none such.
struct Layout {
  explicit constexpr Layout(const format::Call& call)
      : action(call.action), is_poll(call.is_poll()), is_collective(call.is_collective()) {
    const auto at = [&](char letter) { return static_cast<int8_t>(call.arguments.find(letter)); };
    count = at('c'), type = at('t'), roots_count = at('C'), roots_type = at('T'), counts = at('v');
    communicator = at('m'), file = at('f'), window = at('w'), made = at('n'), root = at('r');
    destination = at('d'), send_tag = at('g'), source = at('p'), receive_tag = at('h');
    request = at('q'), request_count = at('N'), requests = at('Q');
    status = at('s'), statuses = at('S'), flag = at('b'), index = at('i');
    index_count = at('o'), indices = at('I');
  }

  Action action;
  bool is_poll;
  bool is_collective;
  int8_t count, type, roots_count, roots_type, counts, communicator, file, window, made, root,
      destination, send_tag, source, receive_tag, request, request_count, requests, status,
      statuses, flag, index, index_count, indices;
};

constexpr Layout kLayouts[] = {
#define CALL(name, action, arguments) Layout({"MPI_" #name, Action::action, arguments}),
#include "record/mpi_calls.def"
#undef CALL
};

int call_next(void* function, const Arguments& a) {
  using Function = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  return reinterpret_cast<Function>(function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
                                              a[9], a[10], a[11]);
}

class Recording {
 public:
  Recording(uint16_t call, Arguments& arguments)
      : call_(call), layout_(kLayouts[call]), arguments_(arguments) {}

  // False if the record has no room.
  bool begin(Caller caller) {
    thread_ = session.thread();
    find_group();
    operation_.bytes = count_bytes();
    site_ = thread_ != nullptr ? site_of(caller, call_, operation_.bytes) : nullptr;
    if (site_ == nullptr) {
      forget_freed_group();
      return false;
    }
    operation_.site = arena.offset_of(site_);
    if (group_ != nullptr) describe();
    ++site_->calls;
    enter();
    if (layout_.action != Action::persistent) count_send(operation_);
    if (layout_.requests >= 0) take_requests();
    if (layout_.action == Action::receive && layout_.status >= 0) need_status(layout_.status, 1);
    forget_freed_group();
    return true;
  }

  // A call that has failed stays open in the record, since it is what the rank was waiting in.
  void end(int result, uint64_t now) {
    const uint64_t ticks = now - begin_;
    site_->ticks += ticks;
    site_->least_ticks = std::min(site_->least_ticks, ticks);
    arena.note_time(now);
    if (thread_state.is_timed)
      time_split.leave(now, *site_, operation_.site, layout_.is_collective, layout_.is_poll);
    if (result != 0 && layout_.action != Action::persistent) uncount_send(operation_);
    if (result != 0) return give_up_requests();
    entry().end = now;
    if (layout_.is_poll && !has_found()) {
      ++thread_->vain_polls;
      return;
    }
    thread_->vain_polls = 0;
    ++arena.header().completed;
    conclude();
    const bool has_no_peer = (layout_.destination >= 0 || layout_.source >= 0) &&
                             operation_.destination == format::kNone &&
                             operation_.source == format::kNone;
    site_->bytes += layout_.action == Action::persistent || has_no_peer ? 0 : operation_.bytes;
  }

  // Of a collective's communicator, unless that joins two groups; else 0.
  uint64_t group_key() const {
    const bool has_one = layout_.is_collective && group_ != nullptr &&
                         (group_->block->flags & format::Group::is_inter) == 0;
    return has_one ? group_->block->key : 0;
  }

  int32_t destination() const {
    return layout_.action == Action::persistent ? format::kNone : operation_.destination;
  }

 private:
  int32_t number(int8_t place) const { return static_cast<int32_t>(arguments_[place]); }
  int32_t output(int8_t place, size_t index = 0) const {
    return reinterpret_cast<const int32_t*>(arguments_[place])[index];
  }
  format::Thread::Entry& entry() const {
    return thread_->latest[thread_->calls % format::kRemembered];
  }
  Word made() const {
    const Word place = arguments_[layout_.made];
    const bool is_file =
        layout_.action == Action::open_file || layout_.action == Action::close_file;
    return place == 0 ? 0
           : is_file  ? *reinterpret_cast<const Word*>(place)
                      : library.handle_at(place);
  }

  void find_group() {
    if (layout_.communicator >= 0) {
      group_ = group_of(library.handle(arguments_[layout_.communicator]));
    } else if (layout_.file >= 0 || layout_.action == Action::close_file) {
      group_ = group_of_file(layout_.file >= 0 ? arguments_[layout_.file] : made());
    } else if (layout_.window >= 0 || layout_.action == Action::close_window) {
      group_ = group_of_window(layout_.window >= 0 ? library.handle(arguments_[layout_.window])
                                                   : made());
    } else if (layout_.action == Action::finalize) {
      group_ = group_of(library.world());
    }
  }

  // Before the call, since another thread may get the same handle as soon as it is free.
  void forget_freed_group() const {
    if (layout_.action == Action::free_group) forget_communicator(made());
    if (layout_.action == Action::close_file) forget_file(made());
    if (layout_.action == Action::close_window) forget_window(made());
  }

  // Only a datatype that MPI itself looks at is sure to be one.
  uint64_t count_bytes() const {
    if (layout_.type < 0 || (layout_.is_collective && (group_ == nullptr || group_->is_inter())))
      return 0;
    const bool is_root = layout_.root >= 0 && number(layout_.root) == group_->own;
    if (is_root && layout_.action == Action::uneven_collective) return 0;
    const bool has_own_pair = is_root && layout_.roots_type >= 0;
    int64_t count =
        layout_.counts >= 0 ? 0 : number(has_own_pair ? layout_.roots_count : layout_.count);
    for (int32_t i = 0; layout_.counts >= 0 && arguments_[layout_.counts] != 0 && i < group_->size;
         ++i)
      count += output(layout_.counts, i);
    return count <= 0
               ? 0
               : count *
                     library.size_of(arguments_[has_own_pair ? layout_.roots_type : layout_.type]);
  }

  void describe() {
    format::Group& group = *group_->block;
    operation_.group = arena.offset_of(&group);
    if (layout_.destination >= 0) {
      operation_.destination = group_->world_rank(number(layout_.destination));
      operation_.send_tag = number(layout_.send_tag);
    }
    if (layout_.source >= 0) {
      const int32_t source = number(layout_.source);
      operation_.source = library.is_any_source(source) ? format::kAny : group_->world_rank(source);
      operation_.receive_tag = number(layout_.receive_tag);
    }
    if (!layout_.is_collective) return;
    operation_.sequence = group.collectives + 1;
    const int32_t root =
        layout_.root >= 0 ? group_->world_rank(number(layout_.root)) : format::kNone;
    group.latest[operation_.sequence % format::kRemembered] = {operation_.site, root,
                                                               operation_.bytes};
    group.collectives = operation_.sequence;
    if ((group.flags & format::Group::is_guessed) == 0)
      origin_ = mixed(group.key, operation_.sequence);
  }

  // Polls that find nothing are one wait, which began with the first.
  void enter() {
    begin_ = ticks();
    arena.note_time(begin_);
    if (thread_state.is_timed) time_split.enter(begin_);
    if (thread_state.is_timed && layout_.action == Action::finalize) time_split.close(begin_);
    const format::Thread::Entry& last = entry();
    if (thread_->vain_polls > 0 && last.site == operation_.site &&
        last.source == operation_.source) {
      entry().end = 0;
      return;
    }
    thread_->vain_polls = 0;
    thread_->latest[(thread_->calls + 1) % format::kRemembered] = {operation_, begin_};
    ++thread_->calls;
  }

  // The call overwrites the handles of those that it completes.
  void take_requests() {
    const int32_t count = layout_.request_count >= 0 ? number(layout_.request_count) : 1;
    const Word handles = arguments_[layout_.requests];
    void* room = count > 0 && handles != 0
                     ? thread_state.requests.with_room(count * sizeof(Request*))
                     : nullptr;
    if (room == nullptr) return;
    requests_ = {static_cast<Request**>(room), static_cast<size_t>(count)};
    bool has_wildcards = false;
    for (size_t i = 0; i < requests_.size(); ++i) {
      Request* request = requests_[i] = find_request(library.handle_at(handles, i));
      if (request == nullptr) continue;
      has_wildcards |= has_wildcard(request->block->operation);
      take_request(*request);
    }
    if (has_wildcards && layout_.status >= 0) need_status(layout_.status, 1);
    if (has_wildcards && layout_.statuses >= 0) need_status(layout_.statuses, count);
  }

  void take_request(Request& request) {
    format::Request& block = *request.block;
    if (layout_.action == Action::wait) {
      block.thread = arena.offset_of(thread_);
      block.waiting_call = thread_->calls;
    } else if (layout_.action == Action::start) {
      start(request, operation_.site);
      if (block.operation.destination >= 0) operation_.bytes += block.operation.bytes;
    } else if (layout_.action == Action::cancel) {
      cancel(request);
    } else {
      give_up(request);
    }
  }

  // Who sent a message is only in its status, which the job may not have asked for.
  void need_status(int8_t place, size_t count) {
    if (library.is_ignored(arguments_[place])) {
      void* room = thread_state.statuses.with_room(count * Library::kLargestStatus);
      if (room == nullptr) return;
      arguments_[place] = reinterpret_cast<Word>(room);
    }
    statuses_ = arguments_[place];
  }

  bool has_found() const {
    return layout_.flag >= 0 ? output(layout_.flag) != 0 : output(layout_.index_count) != 0;
  }

  void conclude() {
    if (layout_.action == Action::wait) return complete_requests();
    if (layout_.action == Action::finalize) return session.end();
    if (group_ == nullptr || layout_.action == Action::close_file ||
        layout_.action == Action::close_window)
      return;
    if (layout_.request >= 0) {
      add_request(library.handle_at(arguments_[layout_.request]), operation_, group_,
                  layout_.action == Action::persistent);
    } else if (layout_.action == Action::receive && statuses_ != 0) {
      const Status status = library.status_at(statuses_);
      count_receive(operation_, group_, &status);
      if (layout_.destination < 0 && layout_.type >= 0)
        operation_.bytes = std::min(operation_.bytes, status.bytes);
    } else if (layout_.action == Action::open_file) {
      add_file(made(), library.handle(arguments_[layout_.communicator]), origin_, operation_.site);
    } else if (layout_.action == Action::open_window) {
      add_window(made(), library.handle(arguments_[layout_.communicator]), origin_,
                 operation_.site);
    } else if (layout_.made >= 0) {
      add_communicator(made(), origin_, operation_.site);
    }
  }

  void complete_requests() const {
    if (layout_.index >= 0) return complete_request(output(layout_.index), 0);
    const int64_t count =
        layout_.indices >= 0 ? output(layout_.index_count) : std::ssize(requests_);
    for (int64_t i = 0; i < count; ++i)
      complete_request(layout_.indices >= 0 ? output(layout_.indices, i) : i, i);
  }

  void complete_request(int64_t index, size_t place) const {
    if (index < 0 || index >= std::ssize(requests_) || !is_own(requests_[index])) return;
    const Status status = statuses_ != 0 ? library.status_at(statuses_, place) : Status();
    complete(*requests_[index], statuses_ != 0 ? &status : nullptr);
  }

  // One handle may stand in the array several times.
  bool is_own(const Request* request) const {
    return request != nullptr && request->block->state == format::Request::active &&
           request->block->thread == arena.offset_of(thread_);
  }

  // Which of them have ended is not known, so counts of their messages are not either.
  void give_up_requests() const {
    for (Request* request : requests_) {
      if (layout_.action == Action::wait && is_own(request)) cancel(*request);
    }
  }

  uint16_t call_;
  const Layout& layout_;
  Arguments& arguments_;
  format::Thread* thread_ = nullptr;
  format::Site* site_ = nullptr;
  Group* group_ = nullptr;
  format::Operation operation_;
  uint64_t origin_ = 0;
  uint64_t begin_ = 0;
  std::span<Request*> requests_;
  Word statuses_ = 0;
};

int record(uint16_t call, void* function, Caller caller, Arguments& arguments) {
  Recording recording(call, arguments);
  session.lock();
  const bool has_room = recording.begin(caller);
  session.unlock();
  const bool is_traced = session.timeline && !kLayouts[call].is_poll;
  void* traced =
      is_traced ? session.timeline.begin_call(format::kCalls[call].name.data()) : nullptr;
  if (is_traced && recording.destination() >= 0)
    session.timeline.mark_message(recording.destination());
  if (is_traced && has_room && recording.group_key() != 0)
    session.timeline.name_group(traced, recording.group_key());
  const int result = call_next(function, arguments);
  const uint64_t now = ticks();
  if (is_traced) session.timeline.end_call(traced);
  if (!has_room) return result;
  session.lock();
  recording.end(result, now);
  session.unlock();
  return result;
}

// A copy for one call, from which the compiler drops all that its layout rules out.
template <uint16_t kCall>
[[gnu::flatten, gnu::noinline]] int record_one(void* function, Caller caller,
                                               Arguments& arguments) {
  return record(kCall, function, caller, arguments);
}

int dispatch(uint16_t call, void* function, Caller caller, Arguments& arguments) {
  switch (call) {
    case kSend: return record_one<kSend>(function, caller, arguments);
    case kRecv: return record_one<kRecv>(function, caller, arguments);
    case kIsend: return record_one<kIsend>(function, caller, arguments);
    case kIrecv: return record_one<kIrecv>(function, caller, arguments);
    case kSendrecv: return record_one<kSendrecv>(function, caller, arguments);
    case kWait: return record_one<kWait>(function, caller, arguments);
    case kWaitall: return record_one<kWaitall>(function, caller, arguments);
    case kTest: return record_one<kTest>(function, caller, arguments);
    case kIprobe: return record_one<kIprobe>(function, caller, arguments);
    case kAllreduce: return record_one<kAllreduce>(function, caller, arguments);
    case kBcast: return record_one<kBcast>(function, caller, arguments);
    default: return record(call, function, caller, arguments);
  }
}

}  // namespace

int record_call(uint16_t call, const NextCall::Target& target, Caller caller,
                Arguments& arguments) {
  constexpr int kOtherError = 15;  // MPI_ERR_OTHER, for a program that has no MPI after all.
  if (target.function == nullptr) return kOtherError;
  ThreadState& own = thread_state;
  if (caller.stack < own.stack || !session.records(target))
    return call_next(target.function, arguments);
  own.stack = caller.stack;
  const int result = dispatch(call, target.function, caller, arguments);
  own.stack = 0;
  return result;
}

}  // namespace sonde::agent::comm
