#include "launch/link/store_link.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::launch {
namespace {

constexpr const char* kWeek = "604800";
constexpr const char* kHour = "3600";
constexpr const char* kRequestFields[] = {"look", "failure", "timeout", "roll-call", "refresh"};

}  // namespace

std::string StoreLink::job_key(std::string_view name) const {
  return fmt::format("sonde:{}:{}", job_id_, name);
}

const std::string& StoreLink::attempt() {
  if (attempt_.empty()) {
    attempt_ = find_attempt();
    if (seat_) enrol();
  }
  return attempt_;
}

std::string StoreLink::key(std::string_view name) {
  return job_key(fmt::format("{}:{}", attempt(), name));
}

// Whether one who comes now belongs to a later attempt. A rank that is only late is taken in for
// longer than a pod without a rank, whose seat says nothing.
bool StoreLink::is_over(const std::string& attempt) {
  const std::string nodes = job_key(attempt + ":nodes");
  const auto replies = redis_.run(
      {{"TTL", nodes}, {"HMGET", job_key(attempt + ":board"), "failure", "timeout", "epoch"}});
  if (replies[1].size() < 3 || !replies[1][1].empty()) return true;
  const int64_t left_s = parse_integer(replies[0][0]).value_or(-1);
  const int64_t quiet_s = left_s < 0 ? 0 : *parse_integer(kWeek) - left_s;
  const bool has_failed = !replies[1][0].empty() && !parse_integer(seat_->name);
  if (has_failed && quiet_s > 30) return true;
  if (left_s < 0 || (!has_failed && quiet_s <= 120)) return false;
  const std::vector<Redis::Reply> states = redis_.run({{"HVALS", nodes}});
  return std::ranges::all_of(states[0], [](const std::string& text) {
    return parse_node_state(text).value_or(NodeState()).phase == NodeState::ended;
  });
}

// A seat that another folder has taken shows that the job has started again.
std::string StoreLink::find_attempt() {
  if (!seat_) {
    std::string latest = redis_.run({{"GET", job_key("latest")}})[0][0];
    if (latest.empty())
      fail("{}: it knows no job {}; a job's keys expire after a week", redis_.address().name(),
           job_id_);
    return latest;
  }
  const std::string folder = std::to_string(seat_->folder);
  const std::string starts = job_key(fmt::format("{:08x}:attempts", seat_->job));
  Redis::Reply known = redis_.run({{"HMGET", starts, folder, "last"}})[0];
  known.resize(2);
  if (!known[0].empty()) return known[0];
  const int64_t last = std::clamp<int64_t>(parse_integer(known[1]).value_or(1), 1, INT32_MAX);
  for (int64_t number = last; number < last + 100; ++number) {
    std::string attempt = fmt::format("{:08x}:{}", seat_->job, number);
    if (is_over(attempt)) continue;
    const std::string seats = job_key(attempt + ":seats");
    const auto replies = redis_.run({{"HSETNX", seats, seat_->name, folder},
                                     {"HGET", seats, seat_->name},
                                     {"EXPIRE", seats, kWeek}});
    if (replies[1][0] != folder) continue;
    if (number > last)
      redis_.run({{"HSET", starts, "last", std::to_string(number)}, {"EXPIRE", starts, kWeek}});
    return attempt;
  }
  fail("{}: the job {} has too many attempts at once", redis_.address().name(), job_id_);
}

// Also after the server has lost its keys.
void StoreLink::enrol() {
  const std::string starts = job_key(fmt::format("{:08x}:attempts", seat_->job));
  const auto replies = redis_.run({{"HSETNX", key("board"), "epoch", std::to_string(new_ticket())},
                                   {"HSET", starts, std::to_string(seat_->folder), attempt_},
                                   {"EXPIRE", key("board"), kWeek},
                                   {"EXPIRE", starts, kWeek}});
  if (replies[0][0] == "1") redis_.run({{"SET", job_key("latest"), attempt_, "EX", kWeek}});
}

Board StoreLink::read_board() {
  Redis::Command command = {"HMGET", key("board")};
  command.insert(command.end(), std::begin(kRequestFields), std::end(kRequestFields));
  command.insert(command.end(), {"progress", "epoch"});
  Redis::Reply values = redis_.run({command})[0];
  values.resize(command.size() - 2);
  const auto word = [&](size_t i) {
    return static_cast<uint32_t>(parse_integer(values[i]).value_or(0));
  };
  Board board{.progress = word(Request::kOccasions), .epoch = word(Request::kOccasions + 1)};
  for (size_t i = 0; i < board.requests.size(); ++i)
    board.requests[i] = parse_request(values[i], static_cast<Request::Occasion>(i));
  if (board.epoch == 0 && seat_) enrol();
  return board;
}

void StoreLink::set_on_board(const std::string& field, const std::string& value) {
  redis_.run({{"HSET", key("board"), field, value}, {"EXPIRE", key("board"), kWeek}});
}

void StoreLink::post(const Request& request) {
  set_on_board(kRequestFields[request.occasion], to_text(request));
}

// A board that is new again has no epoch, so the next look at it gives it its expiry.
void StoreLink::post_progress(uint32_t word) {
  redis_.run({{"HSET", key("board"), "progress", std::to_string(word)}});
}

bool StoreLink::claim(const std::string& event) {
  return redis_.run({{"SET", key("claim:" + event), "1", "NX", "EX", kHour}})[0][0] == "OK";
}

void StoreLink::announce(const NodeState& state) {
  std::vector<Redis::Command> commands = {{"HSET", key("nodes"), state.name, to_text(state)}};
  if (seat_) {
    const std::string folder = std::to_string(seat_->folder);
    Redis::Command& seats =
        commands.emplace_back(Redis::Command{"HSET", key("seats"), seat_->name, folder});
    if (state.ranks.size() <= 4096)
      state.ranks.for_each(
          [&](int64_t rank) { seats.insert(seats.end(), {std::to_string(rank), folder}); });
    commands.push_back({"EXPIRE", job_key(fmt::format("{:08x}:attempts", seat_->job)), kWeek});
  }
  for (const std::string& name : {key("nodes"), key("seats"), key("board"), job_key("latest")})
    commands.push_back({"EXPIRE", name, kWeek});
  redis_.run(commands);
}

std::vector<NodeState> StoreLink::nodes(const std::vector<std::string>& names) {
  Redis::Command command = {names.empty() ? "HVALS" : "HMGET", key("nodes")};
  command.insert(command.end(), names.begin(), names.end());
  const std::vector<Redis::Reply> replies = redis_.run({command});
  std::vector<NodeState> states;
  for (const std::string& text : replies[0]) {
    if (std::optional<NodeState> state = parse_node_state(text))
      states.push_back(std::move(*state));
  }
  return states;
}

void StoreLink::put_evidence(const std::string& node, const std::string& bundle) {
  redis_.run({{"SET", key("evidence:" + node), bundle, "EX", kWeek}});
}

std::vector<std::string> StoreLink::get_evidence(const std::vector<std::string>& nodes) {
  std::vector<Redis::Command> commands;
  for (const std::string& node : nodes) commands.push_back({"GET", key("evidence:" + node)});
  std::vector<std::string> bundles;
  for (Redis::Reply& reply : redis_.run(commands)) bundles.push_back(std::move(reply[0]));
  return bundles;
}

}  // namespace sonde::launch
