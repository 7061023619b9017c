// The job's MPI library. sonde is built against none: it takes all arguments as words, and knows
// the two binary interfaces, Open MPI's and MPICH's.
#pragma once

#include <cstddef>

#include "agent/comm/next_call.h"

namespace sonde::agent::comm {

struct Status {
  int32_t source = 0;
  int32_t tag = 0;
  uint64_t bytes = 0;
};

class Library {
 public:
  static constexpr size_t kLargestStatus = 24;

  // False for any other interface.
  bool identify(void* scope);
  bool is_running() const;
  bool has_threads() const;

  Word world() const { return world_; }
  // Handles are pointers or 32-bit numbers.
  Word handle(Word word) const { return is_mpich_ ? static_cast<uint32_t>(word) : word; }
  Word handle_at(Word array, size_t index = 0) const {
    return is_mpich_ ? reinterpret_cast<const uint32_t*>(array)[index]
                     : reinterpret_cast<const Word*>(array)[index];
  }

  // A query with a bad handle would raise the job's error handler in the wrong call.
  bool is_communicator(Word communicator) const;
  uint64_t size_of(Word datatype) const;

  bool is_any_source(int32_t rank) const { return rank == (is_mpich_ ? -2 : -1); }
  bool is_ignored(Word status) const { return status == (is_mpich_ ? 1 : 0); }
  Status status_at(Word array, size_t index = 0) const;

  struct Members {
    int32_t* ranks = nullptr;  // In the world; from malloc. Negative for a spawned process.
    int32_t count = 0;
    int32_t own = 0;
    bool is_inter = false;
  };
  Members members_of(Word communicator) const;
  int32_t world_rank() const { return ask(comm_rank_, world_); }
  int32_t world_size() const { return ask(comm_size_, world_); }

 private:
  using Query = int (*)(Word, void*);
  static int32_t ask(Query query, Word handle);

  bool is_mpich_ = false;
  Word world_ = 0;
  Word null_communicator_ = 0;
  Word null_datatype_ = 0;
  Query comm_rank_ = nullptr;
  Query comm_size_ = nullptr;
  Query comm_group_ = nullptr;
  Query remote_group_ = nullptr;
  Query test_inter_ = nullptr;
  Query group_size_ = nullptr;
  Query type_size_ = nullptr;
  int (*translate_)(Word, int, const int*, Word, int*) = nullptr;
  int (*group_free_)(void*) = nullptr;
  int (*initialized_)(int*) = nullptr;
  int (*finalized_)(int*) = nullptr;
  int (*query_thread_)(int*) = nullptr;
};

inline Library library;

}  // namespace sonde::agent::comm
