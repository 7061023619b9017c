#include "agent/comm/mpi/messages.h"

#include "agent/comm/word_map.h"

namespace sonde::agent::comm {
namespace {

WordMap<format::Peer*> peers;  // By their rank and 1.
WordMap<Request*> requests;
Request* unused_requests = nullptr;

format::Peer* peer_of(int32_t rank) {
  if (rank < 0) return nullptr;
  if (format::Peer** known = peers.find(rank + 1)) return *known;
  auto* peer = arena.add<format::Peer>();
  if (peer == nullptr) return nullptr;
  peer->rank = rank;
  peers.set(rank + 1, peer);
  return peer;
}

format::Peer::Message message_of(const format::Operation& operation, int32_t tag) {
  return {tag, static_cast<uint32_t>(arena.at<format::Group>(operation.group)->key),
          operation.site};
}

void mark_inexact(int32_t rank) {
  if (format::Peer* peer = peer_of(rank)) peer->is_inexact = 1;
}

Request* new_request() {
  if (Request* request = unused_requests) {
    unused_requests = request->next_unused;
    return request;
  }
  auto* block = arena.add<format::Request>();
  void* memory = block != nullptr ? std::malloc(sizeof(Request)) : nullptr;
  return memory != nullptr ? new (memory) Request{block} : nullptr;
}

// Another thread may have been given the same handle since MPI freed it.
void remove(Request& request) {
  if (find_request(request.handle) == &request) requests.erase(request.handle);
  release(request.group);
  request.block->state = format::Request::unused;
  request.next_unused = unused_requests;
  unused_requests = &request;
}

bool is_awaited(const format::Request& request) {
  const auto* thread = arena.at<format::Thread>(request.thread);
  return thread != nullptr && thread->calls == request.waiting_call &&
         thread->latest[thread->calls % format::kRemembered].end == 0;
}

}  // namespace

void count_send(const format::Operation& operation) {
  format::Peer* peer = peer_of(operation.destination);
  if (peer == nullptr) return;
  peer->sends[peer->sent % format::kRemembered] = message_of(operation, operation.send_tag);
  peer->sent_bytes += operation.bytes;
  ++peer->sent;
}

void uncount_send(const format::Operation& operation) {
  format::Peer* peer = peer_of(operation.destination);
  if (peer == nullptr) return;
  peer->sent_bytes -= operation.bytes;
  --peer->sent;
  peer->is_inexact = 1;
}

void count_receive(const format::Operation& operation, const Group* group, const Status* status) {
  const bool is_open = has_wildcard(operation) && status != nullptr;
  format::Peer* peer = peer_of(is_open ? group->world_rank(status->source) : operation.source);
  if (peer == nullptr) return;
  peer->receives[peer->received % format::kRemembered] =
      message_of(operation, is_open ? status->tag : operation.receive_tag);
  ++peer->received;
}

Request* find_request(Word handle) {
  Request** known = requests.find(handle);
  return known != nullptr ? *known : nullptr;
}

void add_request(Word handle, const format::Operation& operation, Group* group,
                 bool is_persistent) {
  // Sends that are complete at once all get one handle.
  if (Request* old = find_request(handle); old != nullptr && !is_awaited(*old->block))
    give_up(*old);
  Request* request = new_request();
  if (request == nullptr) return;
  ++group->users;
  *request = {request->block, group, handle};
  format::Request& block = *request->block;
  block.operation = operation;
  block.is_persistent = is_persistent ? 1 : 0;
  block.is_cancelled = 0;
  block.thread = 0;
  block.state = is_persistent ? format::Request::inactive : format::Request::active;
  if (!requests.set(handle, request)) remove(*request);
}

void start(Request& request, uint32_t site) {
  request.block->state = format::Request::active;
  request.block->is_cancelled = 0;
  format::Operation started = request.block->operation;
  started.site = site;
  count_send(started);
}

void cancel(Request& request) {
  request.block->is_cancelled = 1;
  mark_inexact(request.block->operation.destination);
}

// A cancelled receive that had been matched all the same leaves a message that seems unreceived,
// which accuses nobody.
void complete(Request& request, const Status* status) {
  format::Request& block = *request.block;
  if (block.state != format::Request::active) return;
  if (block.is_cancelled == 0) count_receive(block.operation, request.group, status);
  block.state = format::Request::inactive;
  if (block.is_persistent == 0) remove(request);
}

void give_up(Request& request) {
  if (request.block->state == format::Request::active)
    mark_inexact(request.block->operation.source);
  remove(request);
}

}  // namespace sonde::agent::comm
