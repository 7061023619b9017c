// Records the collectives, sends and receives that a process queues on devices. Thread-safe.
#pragma once

#include "agent/comm/arena.h"

namespace sonde::agent::comm {

// Null if the record has no room. The others do nothing with a null queue.
format::Queue* open_queue(std::string_view maker, uint64_t key, int32_t rank, int32_t members);
void close_queue(format::Queue* queue);

void note_collective(format::Queue* queue, std::string_view name, std::string_view datatype,
                     uint64_t count);
void note_transfer(format::Queue* queue, int32_t peer, bool is_send);

// Progress that belongs to no queue.
void note_steps(format::Pace::Source source, uint32_t steps);

}  // namespace sonde::agent::comm
