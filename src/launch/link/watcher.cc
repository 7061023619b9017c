#include "launch/link/watcher.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <thread>

#include "base/system.h"
#include "base/terminal.h"
#include "launch/job_report.h"
#include "launch/link/evidence.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;

job::RankSet ranks_of(const MemberState& member) {
  return job::RankSet::between(member.share.first, member.share.last);
}

class Watcher {
 public:
  Watcher(WatcherOptions options, Descriptor listener, Descriptor own_member)
      : options_(std::move(options)), links_(options_.links), listener_(std::move(listener)) {
    members_.push_back({std::move(own_member)});
  }

  bool run() {
    take_over();
    while (members_.front().line && !members_.front().state.has_ended) {
      if (Clock::now() >= next_look_) look();
      share_progress();
      publish(false);
      tell_members();
      receive(std::min<Seconds>(next_look_ - Clock::now(), has_news_ || is_awaiting() ? 50ms : 1s));
    }
    receive(0s);
    const bool is_last =
        std::ranges::all_of(members_, [](const Member& own) { return own.state.has_ended; });
    publish(true, is_last);
    tell_members();
    return is_last;
  }

 private:
  struct Member {
    Descriptor line;
    MemberState state;
    std::string told;  // Its last view.
  };

  // The members of an earlier watcher need a moment to find this one.
  void take_over() {
    if (const auto earlier = FolderLink(options_.links.folder).nodes({options_.node});
        !earlier.empty())
      state_ = earlier[0];
    const std::string prefix = record::host_prefix(host_name());
    state_.name = options_.node;
    state_.host = prefix.size() > 1 ? prefix.substr(0, prefix.size() - 1) : "unnamed";
    state_.folder = options_.links.seat.folder;
    state_.pid_space = record::checksum(as_bytes(stacks::pid_space()));
    state_.pid = getpid();
    state_.phase = NodeState::running;
    expected_ = state_.ranks.without(state_.done);
    receive(0s);
    summarize();
    FolderLink(options_.links.folder).announce(state_);
  }

  void receive(Seconds longest) {
    std::vector<pollfd> watched = {{listener_.get(), POLLIN, 0}};
    for (const Member& member : members_) watched.push_back({member.line.get(), POLLIN, 0});
    poll(watched.data(), watched.size(),
         static_cast<int>(std::max(longest.count(), 0.0) * 1000 + (longest > 0s ? 1 : 0)));
    size_t number = 0;
    for (Member& member : members_) {
      if (watched[++number].revents != 0) hear(member);
    }
    if (watched[0].revents != 0) admit();
    members_.remove_if(
        [&](const Member& member) { return !member.line && &member != &members_.front(); });
  }

  void admit() {
    for (;;) {
      Descriptor line(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (!line) break;
      if (is_own_user(line.get())) hear(members_.emplace_back(std::move(line)));
    }
    if (errno != EAGAIN) std::this_thread::sleep_for(20ms);
  }

  void hear(Member& member) {
    MemberState fresh;
    ssize_t size = 0;
    while ((size = recv(member.line.get(), &fresh, sizeof fresh, MSG_DONTWAIT | MSG_TRUNC)) ==
           sizeof fresh) {
      const MemberState old = std::exchange(member.state, fresh);
      if (fresh.posts != old.posts) next_look_ = {};
      if (fresh.progress != old.progress) note_progress();
      if (fresh.answered != old.answered || fresh.is_finished != old.is_finished) {
        ++state_.answers;
        last_answer_ = Clock::now();
      }
      // It has learnt that it is around several ranks, and no rank itself.
      if (old.serial != 0 && old.share != fresh.share)
        state_.ranks = state_.ranks.without(ranks_of(old));
      state_.ranks.add(ranks_of(fresh));
      state_.job_size = std::max(state_.job_size, fresh.share.job_size);
      if (fresh.has_ended) state_.done.add(ranks_of(fresh));
      expected_ = expected_.without(ranks_of(fresh));
    }
    if (size >= 0 || errno != EAGAIN) member.line = Descriptor();
  }

  void note_progress() {
    ++view_.beats;
    has_unshared_progress_ = true;
  }

  void look() {
    const Board last = std::exchange(view_.board, links_.read_board());
    const Board& board = view_.board;
    if (board.progress != last.progress) {
      ++view_.beats;
      has_unshared_progress_ = false;  // Another node has said so.
    }
    for (size_t i = 0; i < board.requests.size(); ++i) {
      if (board.requests[i].ticket == last.requests[i].ticket) continue;
      last_answer_ = Clock::now();
      if (board.requests[i].is_last()) hurry_until_ = Clock::now() + 60s;
    }
    if (board.epoch != last.epoch && board.epoch != 0) {
      announced_ = {};
      has_unsent_evidence_ |= has_sent_evidence_;
    }
    watch_store();
    next_look_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(look_period());
  }

  void watch_store() {
    const bool is_down = !links_.outage().empty();
    if (std::exchange(view_.is_store_down, is_down) || !is_down || ++outages_ > 3) return;
    print_warning(fmt::format("{}; the job goes on, and {} keeps its records in {}",
                              links_.outage(), state_.host, options_.links.folder));
  }

  Seconds look_period() const {
    Seconds period = poll_interval(state_.job_size);
    const auto is_open = [](const Request& request) {
      return request.ticket != 0 && request.is_last() && request.stage != Request::reported;
    };
    if (Clock::now() < hurry_until_ && std::ranges::any_of(view_.board.requests, is_open))
      period /= 5;
    const float silence_s = members_.front().state.silence_s;
    return silence_s > 0 ? std::clamp<Seconds>(Seconds(silence_s / 4), 20ms, period) : period;
  }

  void share_progress() {
    if (!has_unshared_progress_ ||
        Clock::now() - shared_ < Seconds(members_.front().state.progress_period_s))
      return;
    links_.post_progress(view_.board.progress = new_ticket());
    has_unshared_progress_ = false;
    shared_ = Clock::now();
  }

  bool is_awaiting() const {
    return std::ranges::any_of(view_.board.requests, [&](const Request& request) {
      return request.ticket != 0 && state_.answered[request.occasion] != request.ticket;
    });
  }

  bool is_complete() const { return expected_.empty() || Clock::now() - start_ > 3s; }

  // A member that is late is left out, and so is unknown to the verdict.
  void summarize() {
    const auto has_answered = [](const Member& member, const Request& request) {
      return member.state.is_finished || member.state.answered[request.occasion] == request.ticket;
    };
    for (const Request& request : view_.board.requests) {
      uint32_t& answered = state_.answered[request.occasion];
      if (request.ticket == 0 || answered == request.ticket) continue;
      const bool have_all =
          is_complete() && std::ranges::all_of(members_, [&](const Member& member) {
            return has_answered(member, request);
          });
      if (!have_all && Clock::now() - last_answer_ < patience_for(request)) continue;
      answered = request.ticket;
      has_unsent_evidence_ |= request.wants_snapshots();
      if (request.occasion != Request::roll_call) continue;
      state_.seen = state_.done;
      state_.unseen = 0;
      for (const Member& member : members_) {
        const bool is_seen = has_answered(member, request) && !member.state.is_latecomer &&
                             (member.state.silence_s > 0 || member.state.is_finished);
        if (is_seen) state_.seen.add(ranks_of(member.state));
        state_.unseen += is_seen ? 0 : 1;
      }
    }
    const bool is_finished =
        is_complete() && std::ranges::all_of(members_, [](const Member& member) {
          return member.state.is_finished;
        });
    const NodeState::Phase phase = is_finished ? NodeState::finished : NodeState::running;
    has_unsent_evidence_ |= std::exchange(state_.phase, phase) != phase && is_finished;
  }

  // Mere signs of life are sent seldom, and all is sent again now and then to keep it from
  // expiring.
  void publish(bool is_leaving, bool is_last = false) {
    summarize();
    if (is_last && expected_.empty()) state_.phase = NodeState::ended;
    const bool is_urgent = is_leaving || state_.answered != announced_.answered ||
                           state_.phase != announced_.phase || announced_.name.empty();
    const Seconds age = Clock::now() - published_;
    has_news_ = state_ != announced_;
    if (std::exchange(has_unsent_evidence_, false) || is_last) send_evidence();
    if (!is_urgent && age < (has_news_ ? Seconds(0.5) : Seconds(3600))) return;
    links_.announce(announced_ = state_);
    published_ = Clock::now();
    has_news_ = false;
    watch_store();
  }

  void send_evidence() {
    if (!options_.links.store) return;
    has_sent_evidence_ = true;
    NodeState busy = state_;
    busy.answered = announced_.answered;
    busy.phase = NodeState::sending;
    links_.announce(announced_ = busy);
    if (!links_.outage().empty()) return;
    const std::string& folder = options_.links.folder;
    const bool is_shared = names_in(folder, "", record::kNodeSuffix).size() > 1;
    Reporter(folder, {.paths = options_.paths}).save_names(!is_shared);
    links_.put_evidence(state_.name,
                        pack_evidence(folder, state_, is_shared, options_.links.shares_values));
  }

  void tell_members() {
    view_.members = static_cast<int32_t>(members_.size());
    for (Member& member : members_) {
      view_.acknowledged = member.state.has_ended ? member.state.serial : 0;
      const std::string_view view = as_text(bytes_of(view_));
      if (member.told != view &&
          send(member.line.get(), view.data(), view.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        member.told = view;
    }
  }

  WatcherOptions options_;
  Links links_;
  Descriptor listener_;
  std::list<Member> members_;  // The first is that of this process.
  job::RankSet expected_;
  NodeView view_;
  NodeState state_;
  NodeState announced_;
  bool has_news_ = false;
  bool has_unshared_progress_ = false;
  bool has_unsent_evidence_ = false;
  bool has_sent_evidence_ = false;
  int outages_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_look_;
  Clock::time_point hurry_until_;
  Clock::time_point last_answer_;
  Clock::time_point shared_;
  Clock::time_point published_;
};

}  // namespace

bool is_own_user(int socket) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// The sockets close before the result is there, so that a successor can start.
WatcherThread::WatcherThread(const WatcherOptions& options, Descriptor listener,
                             Descriptor own_member) {
  std::packaged_task<bool(WatcherOptions, Descriptor, Descriptor)> task(
      [](WatcherOptions own, Descriptor one, Descriptor other) {
        return Watcher(std::move(own), std::move(one), std::move(other)).run();
      });
  was_last_ = task.get_future();
  std::thread(std::move(task), options, std::move(listener), std::move(own_member)).detach();
}

bool WatcherThread::await_end() {
  try {
    return was_last_.wait_for(30s) == std::future_status::ready && was_last_.get();
  } catch (const std::exception& error) {
    print_warning(error.what());
    return false;
  }
}

}  // namespace sonde::launch
