// The one thread on a node that polls the job's links, whatever the number of `sonde run`s there.
// Those are its members, and talk to it through a local socket.
#pragma once

#include <future>

#include "launch/identity.h"
#include "launch/link/links.h"
#include "symbols/search.h"

namespace sonde::launch {

// Each side sends its whole state whenever that changes, so a new watcher needs no history.
struct MemberState {
  uint32_t serial = 0;
  Share share;
  Tickets answered = {};
  uint32_t posts = 0;  // Grows when it has changed the board.
  uint32_t progress = 0;
  float silence_s = 0;  // The limit; 0 if it does not watch for silence.
  float progress_period_s = 0;
  bool is_latecomer = false;  // It came after a failure, which may be an earlier attempt's.
  bool is_finished = false;   // It has taken its last snapshots.
  bool has_ended = false;
};

struct NodeView {
  Board board;
  uint32_t beats = 0;  // Changes with any progress, here or elsewhere.
  uint32_t acknowledged = 0;
  int32_t members = 1;
  bool is_store_down = false;
};

struct WatcherOptions {
  LinkOptions links;
  std::string node;
  symbols::SearchPaths paths;
};

class WatcherThread {
 public:
  // `listener` may be closed, if no other member can join. Throws std::system_error.
  WatcherThread(const WatcherOptions& options, Descriptor listener, Descriptor own_member);

  // Its own member's end makes it stop. Waits a bounded time for that, and returns whether no other
  // member was left.
  bool await_end();

 private:
  std::future<bool> was_last_;
};

// Only processes of this user may be members or watchers.
bool is_own_user(int socket);

}  // namespace sonde::launch
