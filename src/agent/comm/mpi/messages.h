// Counts messages by peer, and keeps the requests that are under way.
#pragma once

#include "agent/comm/mpi/groups.h"

namespace sonde::agent::comm {

// Those of an operation without such a peer do nothing.
void count_send(const format::Operation& operation);
// Of a call that has failed. Whether its message went is not known.
void uncount_send(const format::Operation& operation);
// `status` is needed only after a wildcard.
void count_receive(const format::Operation& operation, const Group* group, const Status* status);

inline bool has_wildcard(const format::Operation& operation) {
  return operation.source == format::kAny ||
         (operation.source != format::kNone && operation.receive_tag == format::kAny);
}

struct Request {
  format::Request* block = nullptr;
  Group* group = nullptr;
  Word handle = 0;
  Request* next_unused = nullptr;
};

Request* find_request(Word handle);
void add_request(Word handle, const format::Operation& operation, Group* group, bool is_persistent);
void start(Request& request, uint32_t site);
void cancel(Request& request);
void complete(Request& request, const Status* status);
void give_up(Request& request);

}  // namespace sonde::agent::comm
