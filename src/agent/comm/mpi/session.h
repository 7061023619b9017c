// When recording starts and ends, and what each thread keeps for it.
#pragma once

#include <pthread.h>

#include "agent/comm/mpi/messages.h"
#include "agent/comm/mpi/time_split.h"
#include "agent/comm/mpi/timeline.h"

namespace sonde::agent::comm {

// Memory that a thread uses again in each call.
struct Scratch {
  void* data = nullptr;
  size_t size = 0;

  // Null if there is no memory.
  void* with_room(size_t needed);
};

struct ThreadState {
  // Of the call that is being recorded. Deeper calls are a tool's or the library's own. A flag
  // would stay set when an error handler throws.
  Word stack = 0;
  format::Thread* block = nullptr;
  bool is_timed = false;  // It is the first that has called MPI.
  Scratch requests;
  Scratch statuses;
};

[[gnu::tls_model("initial-exec")]] inline thread_local constinit ThreadState thread_state;

class Session {
 public:
  // MPI_Init is not wrapped, since programs look for that name to learn whether they have MPI. So
  // the first other call starts the record.
  bool records(const NextCall::Target& target) {
    if (state_ == State::waiting) begin(target);
    return state_ == State::recording && target.library == library_;
  }
  void end();

  // This thread's; null if the record is full.
  format::Thread* thread() {
    return thread_state.block != nullptr ? thread_state.block : add_thread();
  }

  bool has_threads() const { return has_threads_; }
  void lock() {
    if (has_threads_) pthread_mutex_lock(&mutex_);
  }
  void unlock() {
    if (has_threads_) pthread_mutex_unlock(&mutex_);
  }

  Timeline timeline;

 private:
  enum class State : uint8_t { waiting, recording, off };

  [[gnu::noinline, gnu::cold]] void begin(const NextCall::Target& target);
  State open(const NextCall::Target& target);
  [[gnu::noinline, gnu::cold]] format::Thread* add_thread();

  std::atomic<State> state_ = State::waiting;
  const void* library_ = nullptr;
  bool has_threads_ = false;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_key_t exit_key_ = 0;
};

inline constinit Session session;

}  // namespace sonde::agent::comm
