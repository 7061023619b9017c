#include "launch/link/peers.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

#include "base/system.h"
#include "base/terminal.h"
#include "launch/link/evidence.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;

// Containers may share a host's name, and cannot reach each other's sockets.
std::string node_name(uint32_t folder_id) {
  std::error_code error;
  const std::string place = fmt::format(
      "{} {} {}", folder_id, try_read_file("/proc/sys/kernel/random/boot_id").value_or(""),
      std::filesystem::read_symlink("/proc/self/ns/net", error).native());
  std::string name =
      fmt::format("{}{:08x}", record::host_prefix(host_name()), record::checksum(as_bytes(place)));
  return name.starts_with('.') ? '_' + name : name;
}

// A name in the abstract namespace is free again the moment its holder dies, however it dies.
class LocalName {
 public:
  explicit LocalName(const std::string& text) {
    fmt::format("sonde-{:016x}", std::hash<std::string>()(text))
        .copy(&address_.sun_path[1], sizeof address_.sun_path - 1);
  }

  // Each gives a closed descriptor if it fails, and leaves errno.
  Descriptor take() const { return open_by(bind); }
  Descriptor reach() const { return open_by(connect); }

 private:
  Descriptor open_by(int (*call)(int, const sockaddr*, socklen_t)) const {
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || call(fd, reinterpret_cast<const sockaddr*>(&address_), sizeof address_) == 0)
      return Descriptor(fd);
    const int cause = errno;
    close(fd);
    errno = cause;
    return Descriptor();
  }

  sockaddr_un address_ = {AF_UNIX, {}};
};

}  // namespace

Peers::Peers(const LinkOptions& links, symbols::SearchPaths paths)
    : options_{links, node_name(links.seat.folder), std::move(paths)}, links_(links) {
  own_.share = own_share();
  elect();
}

void Peers::elect() {
  if (is_alone_) return;
  const LocalName name(options_.node);
  listener_ = name.take();
  if (listener_ && listen(listener_.get(), SOMAXCONN) == 0) return;
  const bool is_taken = errno == EADDRINUSE;
  listener_ = Descriptor();
  if (is_taken) line_ = name.reach();
  is_alone_ = !is_taken || (line_ && !is_own_user(line_.get()));
  if (is_alone_) {
    line_ = Descriptor();
    options_.node += fmt::format("-{}", getpid());
  }
  send_state();
}

// Without a thread to spare, this one only records.
void Peers::start_watcher() {
  int ends[2] = {};
  next_election_ = Clock::now() + 60s;
  Descriptor listener = std::exchange(listener_, Descriptor());
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) return;
  line_ = Descriptor(ends[0]);
  send_state();
  try {
    watcher_.emplace(options_, std::move(listener), Descriptor(ends[1]));
  } catch (const std::system_error&) {
    line_ = Descriptor();
  }
}

void Peers::send_state() {
  has_unsent_state_ = send(line_.get(), &own_, sizeof own_, MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}

void Peers::update() {
  if (line_) {
    NodeView fresh;
    ssize_t size = 0;
    while ((size = recv(line_.get(), &fresh, sizeof fresh, MSG_DONTWAIT | MSG_TRUNC)) ==
           sizeof fresh)
      view_ = fresh;
    if (size >= 0 || errno != EAGAIN) line_ = Descriptor();
  }
  const bool has_left = own_.has_ended && view_.acknowledged == own_.serial;
  if (!line_ && !has_left && Clock::now() >= next_election_) {
    watcher_.reset();
    if (!listener_) elect();
    if (listener_ || is_alone_) start_watcher();
  }
  if (has_unsent_state_) send_state();
}

void Peers::pause(Seconds longest) {
  pollfd news = {line_.get(), POLLIN, 0};
  poll(&news, 1,
       static_cast<int>(std::min<Seconds>(longest, line_ ? longest : 10ms).count() * 1000));
  update();
}

Links& Peers::links() {
  if (view_.is_store_down) links_.pass_over_store();
  return links_;
}

std::string Peers::outage() const {
  return !links_.outage().empty() ? links_.outage()
         : view_.is_store_down    ? options_.links.store->name() + " cannot be reached"
                                  : "";
}

bool Peers::claim(const std::string& event) {
  Descriptor local = LocalName(options_.node + event).take();
  if (!local && errno == EADDRINUSE) return false;
  claims_.push_back(std::move(local));
  if (claims_.size() > 8) claims_.pop_front();
  return links().claim(event);
}

std::optional<Request> Peers::next_request() const {
  for (const Request& request : view_.board.requests) {
    if (request.ticket != 0 && std::ranges::count(answered_, request.ticket) == 0) return request;
  }
  return std::nullopt;
}

void Peers::mark_answered(const Request& request) {
  answered_.push_back(request.ticket);
  if (answered_.size() > 64) {
    std::erase_if(answered_, [&](uint32_t ticket) {
      return ticket != request.ticket &&
             std::ranges::count(view_.board.requests, ticket, &Request::ticket) == 0;
    });
  }
  change([&](MemberState& own) { own.answered[request.occasion] = request.ticket; });
}

Request Peers::ask(Request::Occasion occasion, const stacks::Sampling& sampling) {
  const Request request{new_ticket(), occasion, sampling, Request::asked, options_.links.seat.job};
  if (request.wants_snapshots()) earlier_snapshots_ = snapshots_in(options_.links.folder);
  advance(request, Request::asked);
  return request;
}

Survey Peers::await_answers(const Request& request) {
  // A job may fail before its watcher has said that it is there.
  for (const auto deadline = Clock::now() + 5s; Clock::now() < deadline && !has_no_watcher() &&
                                                view_.board.requests[request.occasion].ticket == 0;)
    pause(50ms);
  Survey survey = launch::await_answers(links(), request, [this](Seconds time) { pause(time); });
  if (!request.wants_snapshots()) return survey;
  const LinkOptions& link = options_.links;
  retire_snapshots(link.folder, std::exchange(earlier_snapshots_, {}));
  Warnings warnings;
  try {
    if (link.store) fetch_evidence(links(), survey, link.folder, link.seat.folder, warnings);
    note_missing(link.folder, survey.silent, survey.absent_ranks());
  } catch (const Error& error) {
    warnings.add(error.what());
  }
  print_warnings(warnings.list());
  return survey;
}

void Peers::advance(Request request, Request::Stage stage) {
  // A later look must not be overwritten.
  if (!request.is_last() && stage != Request::asked) return;
  request.stage = stage;
  links().post(request);
  change([](MemberState& own) { ++own.posts; });
}

// The one who has claimed the event may have died before asking.
void Peers::await_stage(Request::Occasion occasion, Request::Stage stage) {
  const Request& request = view_.board.requests[occasion];
  for (const auto start = Clock::now(); Clock::now() - start < (request.ticket != 0 ? 60s : 8s);) {
    if (request.ticket != 0 && request.stage >= stage) return;
    pause(200ms);
  }
}

bool Peers::leave() {
  change([](MemberState& own) { own.is_finished = own.has_ended = true; });
  for (const auto deadline = Clock::now() + 5s; !watcher_ && view_.acknowledged != own_.serial &&
                                                Clock::now() < deadline && !has_no_watcher();)
    pause(100ms);
  if (!watcher_) return false;
  shutdown(line_.get(), SHUT_WR);
  return watcher_->await_end();
}

}  // namespace sonde::launch
