// Communicators, windows and open files, by their handles.
#pragma once

#include "agent/comm/arena.h"
#include "agent/comm/mpi/library.h"

namespace sonde::agent::comm {

struct Group {
  format::Group* block = nullptr;
  int32_t size = 0;
  int32_t own = 0;
  format::Group::Span span;    // Its members, if they are evenly spaced.
  int32_t* members = nullptr;  // Otherwise.
  int32_t users = 1;           // Its handle, and the requests that have outlasted that.

  bool is_inter() const { return (block->flags & format::Group::is_inter) != 0; }

  int32_t world_rank(int32_t rank) const {
    if (rank < 0 || rank >= size) return format::kNone;
    const int32_t found = members != nullptr ? members[rank] : span.first + rank * span.stride;
    return found >= 0 ? found : format::kNone;
  }
};

// Null for a bad handle, or if the record is full.
Group* group_of(Word communicator);
Group* group_of_file(Word file);
Group* group_of_window(Word window);

// `origin` is the same on all ranks that took part in the creation.
void add_communicator(Word communicator, uint64_t origin, uint32_t site);
void add_file(Word file, Word communicator, uint64_t origin, uint32_t site);
void add_window(Word window, Word communicator, uint64_t origin, uint32_t site);

void forget_window(Word window);
void forget_communicator(Word communicator);
void forget_file(Word file);
void release(Group* group);

}  // namespace sonde::agent::comm
