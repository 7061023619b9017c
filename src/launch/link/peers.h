// One `sonde run`'s way to the others of its job. It listens through its node's watcher, and takes
// that part itself if there is none. It speaks on the links directly, which is rare.
#pragma once

#include <deque>

#include "launch/link/survey.h"
#include "launch/link/watcher.h"

namespace sonde::launch {

class Peers {
 public:
  // Stands for election, but starts no thread before the first update().
  Peers(const LinkOptions& links, symbols::SearchPaths paths);

  // Takes in what the watcher has sent, and replaces it if it has gone.
  void update();
  // It becomes readable when there is something to take in; -1 if there is no watcher yet.
  int fd() const { return line_.get(); }

  bool is_watcher() const { return listener_ || watcher_; }
  const NodeView& view() const { return view_; }

  const MemberState& own() const { return own_; }
  template <typename Change>
  void change(const Change& apply) {
    apply(own_);
    ++own_.serial;
    send_state();
  }

  // True for exactly one caller of each `event`; or one on each node, while the link is down.
  bool claim(const std::string& event);

  // The next request that this one has not answered.
  std::optional<Request> next_request() const;
  void mark_answered(const Request& request);

  Request ask(Request::Occasion occasion, const stacks::Sampling& sampling);
  // If snapshots were asked for, the folder then has all nodes' evidence, or says whose it lacks.
  Survey await_answers(const Request& request);

  void advance(Request request, Request::Stage stage);
  void await_stage(Request::Occasion occasion, Request::Stage stage);

  // Why the store is down, as far as is known; empty if it is not.
  std::string outage() const;

  // Returns whether it was the last one on its node.
  bool leave();

 private:
  void elect();
  void start_watcher();
  void send_state();
  bool has_no_watcher() const { return !watcher_ && Clock::now() < next_election_; }
  void pause(Seconds longest);
  Links& links();

  WatcherOptions options_;
  Links links_;
  Descriptor listener_;  // Between the election and the watcher's start.
  std::optional<WatcherThread> watcher_;
  Descriptor line_;
  bool is_alone_ = false;  // It cannot reach the others on its node.
  bool has_unsent_state_ = false;
  Clock::time_point next_election_;
  MemberState own_;
  NodeView view_;
  std::vector<uint32_t>
      answered_;  // The view may still show one that a later request has replaced.
  std::deque<Descriptor> claims_;
  std::vector<std::string> earlier_snapshots_;
};

}  // namespace sonde::launch
