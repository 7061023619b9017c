#include "agent/comm/queues.h"

#include <algorithm>
#include <utility>

#include "agent/comm/lock.h"
#include "agent/comm/pace.h"
#include "agent/comm/word_map.h"
#include "agent/system.h"

namespace sonde::agent::comm {
namespace {

pthread_mutex_t queues_mutex = PTHREAD_MUTEX_INITIALIZER;
Arena queues;
int32_t queues_pid = 0;  // A forked child needs a record of its own.
bool has_queues = false;
WordMap<format::Lane*> lanes;
PaceKeeper marks;
PaceKeeper collectives;

format::Queue::Name name_of(std::string_view text) {
  format::Queue::Name name = {};
  std::copy_n(text.begin(), std::min(text.size(), name.size()), name.begin());
  return name;
}

uint64_t note_progress() {
  const uint64_t now = ticks();
  queues.note_time(now);
  ++queues.header().completed;
  return now;
}

bool open_record() {
  if (std::exchange(queues_pid, own_pid()) == own_pid()) return has_queues;
  queues = {};
  lanes = {};
  marks = collectives = {};
  has_queues = queues.open(-1, 0);
  if (has_queues) queues.header().flags |= format::Header::has_queues;
  return has_queues;
}

void advance(PaceKeeper& keeper, format::Pace::Source source, uint32_t steps) {
  if (!keeper) keeper.open(queues, source);
  keeper.add({.wall_ns = now_ns(CLOCK_REALTIME), .steps = keeper.steps() + steps});
}

}  // namespace

format::Queue* open_queue(std::string_view maker, uint64_t key, int32_t rank, int32_t members) {
  const Lock lock(queues_mutex);
  auto* queue = open_record() ? queues.add<format::Queue>() : nullptr;
  if (queue == nullptr) return nullptr;
  queue->library = name_of(maker);
  queue->key = key;
  queue->rank = rank;
  queue->members = members;
  return queue;
}

void close_queue(format::Queue* queue) {
  if (queue != nullptr) queue->is_freed = 1;
}

void note_collective(format::Queue* queue, std::string_view name, std::string_view datatype,
                     uint64_t count) {
  if (queue == nullptr) return;
  const Lock lock(queues_mutex);
  queue->latest[(queue->collectives + 1) % queue->latest.size()] = {
      name_of(name), name_of(datatype), count, note_progress()};
  ++queue->collectives;
  advance(collectives, format::Pace::collectives, 1);
}

void note_steps(format::Pace::Source source, uint32_t steps) {
  const Lock lock(queues_mutex);
  if (!open_record()) return;
  note_progress();
  advance(source == format::Pace::marks ? marks : collectives, source, steps);
}

void note_transfer(format::Queue* queue, int32_t peer, bool is_send) {
  if (queue == nullptr || peer < 0) return;
  const Lock lock(queues_mutex);
  const uint64_t key = uint64_t{queues.offset_of(queue)} << 32 | static_cast<uint32_t>(peer);
  format::Lane** known = lanes.find(key);
  format::Lane* lane = known != nullptr ? *known : queues.add<format::Lane>();
  if (lane == nullptr) return;
  if (known == nullptr) lanes.set(key, lane);
  lane->queue = queues.offset_of(queue);
  lane->peer = peer;
  lane->ticks = note_progress();
  ++(is_send ? lane->sends : lane->receives);
}

}  // namespace sonde::agent::comm
