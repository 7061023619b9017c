#include "agent/comm/mpi/session.h"

#include <cstdlib>

#include "agent/system.h"

namespace sonde::agent::comm {
namespace {

// The blocks of threads that have ended, for programs that start a thread for each message.
std::array<format::Thread*, 64> spare_threads = {};
size_t spare_count = 0;

void end_thread(void* /*unused*/) {
  ThreadState& own = thread_state;
  std::free(own.requests.data);
  std::free(own.statuses.data);
  own.block->has_exited = 1;
  // Below MPI_THREAD_MULTIPLE there is no lock, and a thread may end during another's call.
  if (session.has_threads()) {
    session.lock();
    if (spare_count < spare_threads.size()) spare_threads[spare_count++] = own.block;
    session.unlock();
  }
  own = {};
}

}  // namespace

void* Scratch::with_room(size_t needed) {
  if (needed <= size) return data;
  std::free(data);
  data = std::malloc(2 * needed);
  size = data != nullptr ? 2 * needed : 0;
  return data;
}

void Session::begin(const NextCall::Target& target) {
  const int error = errno;
  pthread_mutex_lock(&mutex_);
  if (state_ == State::waiting) state_ = open(target);
  pthread_mutex_unlock(&mutex_);
  errno = error;
}

Session::State Session::open(const NextCall::Target& target) {
  if (!library.identify(target.scope)) {
    if (arena.open(-1, 0)) arena.header().flags |= format::Header::has_unknown_library;
    return State::off;
  }
  if (!library.is_running()) return State::waiting;
  if (!arena.open(library.world_rank(), library.world_size()) ||
      pthread_key_create(&exit_key_, end_thread) != 0)
    return State::off;
  library_ = target.library;
  has_threads_ = library.has_threads();
  if (has_threads_) arena.header().flags |= format::Header::has_threads;
  timeline.open();
  time_split.open();
  thread_state.is_timed = true;
  // A forked child shares the mapping.
  pthread_atfork(nullptr, nullptr, [] { session.state_ = State::off; });
  return State::recording;
}

void Session::end() {
  arena.header().flags |= format::Header::finalized;
  state_ = State::off;
}

format::Thread* Session::add_thread() {
  format::Thread* block =
      spare_count > 0 ? spare_threads[--spare_count] : arena.add<format::Thread>();
  if (block == nullptr) return nullptr;
  block->tid = own_tid();
  block->has_exited = 0;
  pthread_setspecific(exit_key_, block);
  return thread_state.block = block;
}

}  // namespace sonde::agent::comm
