#include "comm/read/flight_dump.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/plain_data.h"
#include "base/text.h"
#include "job/runtimes.h"

namespace sonde::comm {
namespace {

using plain::Document;
using plain::parse_json;
using plain::parse_pickle;
using plain::Value;

// Values can be shared, so a small pickle can name a large one many times.
std::span<Value* const> first_items(const Value& value, size_t most) {
  return std::span(value.items).first(std::min(value.items.size(), most));
}

std::string short_text(const Value& value) { return shortened(value.text, 200); }

bool is_pickle(std::string_view head) {
  return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

std::string shapes_text(const Value& entry) {
  std::string text;
  size_t index = 0;
  for (const Value* shape : first_items(entry["input_sizes"], 8)) {
    std::string sizes;
    for (const Value* size : first_items(*shape, 8)) {
      sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size->integer);
    }
    text += fmt::format("{}{}[{}]", text.empty() ? "" : ", ",
                        entry["input_dtypes"].at(index++).text.substr(0, 32), sizes);
  }
  return text;
}

job::Site site_of(const Value& frames) {
  for (const Value* frame : first_items(frames, 64)) {
    const std::string_view file = (*frame)["filename"].text.substr(0, 1024);
    if (file.ends_with(".py") && job::owner_of_source(file) != job::Owner::runtime)
      return {short_text((*frame)["name"]), std::string(file),
              (*frame)["line"].as_integer().value_or(0)};
  }
  return {};
}

std::optional<int64_t> count_of(const Value& value) {
  const std::optional<int64_t> count = value.as_integer();
  return count ? std::optional(std::clamp<int64_t>(*count, 0, INT64_MAX / 2)) : count;
}

Call read_call(const Value& entry) {
  Call call{short_text(entry["profiling_name"]), shapes_text(entry), site_of(entry["frames"])};
  // torch_npu leaves the name empty.
  if (call.name.empty()) call.name = short_text(entry["frames"].at(0)["name"]);
  call.order = entry["record_id"].integer;
  call.queued_ns = count_of(entry["time_created_ns"]).value_or(0);
  const std::string_view state = entry["state"].text;
  if (state == "started") call.state = Call::started;
  // Without device events, as under Gloo, being retired is the only sign of the end.
  if (state == "completed" || entry["retired"].integer != 0) call.state = Call::completed;
  return call;
}

// "nccl:send 1->2" or "nccl:recv 1<-0": the rank itself comes first.
Transfer to_transfer(Call call, int64_t batch) {
  Transfer transfer{std::move(call)};
  std::string_view rest = transfer.name;
  transfer.is_send = take_word(rest).find("send") != std::string_view::npos;
  rest = trim(rest);
  transfer.self = take_integer(rest);
  if (take_prefix(rest, "->") || take_prefix(rest, "<-")) transfer.peer = take_integer(rest);
  transfer.batch = batch;
  return transfer;
}

// A list, or its text: "[0, 1, 2]".
job::RankSet read_ranks(const Value& value) {
  std::vector<int64_t> ranks;
  ranks.reserve(value.items.size());
  for (const Value* item : value.items) ranks.push_back(item->integer);
  for (std::string_view text = value.text; !text.empty();) {
    if (const std::optional<int64_t> rank = take_integer(text)) {
      ranks.push_back(*rank);
    } else {
      text.remove_prefix(1);
    }
  }
  return job::RankSet(std::move(ranks));
}

std::string name_of(const Value& value) {
  return value.kind == Value::number ? std::to_string(value.integer) : short_text(value);
}

class DumpReader {
 public:
  // PyTorch 2.3 knows groups only by ids that differ between processes, and lists their ranks.
  void read_configuration(const Value& configuration, size_t budget) {
    std::map<job::RankSet, int> namesakes;
    for (size_t i = 0; i + 1 < configuration.items.size(); i += 2) {
      const Value& settings = configuration.at(i + 1);
      const Value& ranks = settings.kind == Value::list ? settings : settings["ranks"];
      const size_t size = ranks.items.size() + ranks.text.size();
      if (size > budget) return;
      budget -= size;
      Group& group = named(name_of(configuration.at(i)));
      group.description = short_text(settings["desc"]);
      group.ranks = read_ranks(ranks);
      if (settings.kind == Value::list) group.key = std::to_string(namesakes[group.ranks]++);
    }
  }

  void read_entry(const Value& entry) {
    const Value& name = entry["process_group"];
    Group& group = named(name_of(name.kind == Value::null     ? entry["pg_id"]
                                 : name.kind == Value::string ? name
                                                              : name.at(0)));
    if (group.description.empty()) group.description = short_text(name.at(1));
    if (const auto id = entry["pg_id"].as_integer()) by_id_[*id] = &group;
    std::optional<int64_t> number = count_of(entry["collective_seq_id"]);
    group.last_collective = std::max(group.last_collective, number);
    if (!number) number = count_of(entry["seq_id"]);
    group.last_call_ns =
        std::max(group.last_call_ns, count_of(entry["time_created_ns"]).value_or(0));
    Call call = read_call(entry);
    const int64_t batch = entry["p2p_seq_id"].integer;
    if (entry["is_p2p"].integer != 0 || job::Words("-> <-").occur_in(call.name)) {
      group.has_transfers = true;
      if (call.state != Call::completed)
        group.open_transfers.push_back(to_transfer(std::move(call), batch));
    } else if (call.name.ends_with(":coalesced") && batch != 0 && call.shapes.empty()) {
      close_batch(group, batch, call.state);
    } else if (number) {
      group.last_collective = std::max(group.last_collective, number);
      group.collectives[*number] = std::move(call);
    }
  }

  // The counters are by id, which only entries relate to a name. But ids count this process's
  // groups in the order of their creation, as names count the whole job's.
  void read_counters(const Value& status) {
    std::map<int64_t, Counters> counters;
    for (size_t i = 0; i + 1 < status.items.size(); i += 2) {
      const Value& own = status.at(i + 1);
      counters[status.at(i).as_integer().value_or(-1)] = {
          count_of(own["last_enqueued_collective"]).value_or(0),
          count_of(own["last_completed_collective"]).value_or(0)};
    }
    std::map<int64_t, Group*> in_order;
    for (auto& [name, group] : groups_) {
      if (const auto number = parse_integer(name)) in_order[*number] = &group;
      if (group.description == "default_pg") by_id_.try_emplace(0, &group);
    }
    const bool is_parallel =
        in_order.size() == counters.size() && groups_.size() == counters.size();
    auto next = in_order.begin();
    for (const auto& [id, own] : counters) {
      if (is_parallel) by_id_.try_emplace(id, (next++)->second);
      if (by_id_.contains(id)) by_id_[id]->counters = own;
    }
  }

  std::vector<Group> finish(bool is_whole) {
    std::vector<Group> groups;
    for (auto& [name, group] : groups_) renumber(groups.emplace_back(std::move(group)), is_whole);
    return groups;
  }

 private:
  Group& named(const std::string& name) {
    return groups_.try_emplace(name, Group{name, name}).first->second;
  }

  // Gloo records no send or receive, but they take numbers, which then differ between ranks.
  static void renumber(Group& group, bool is_whole) {
    if (group.collectives.empty() || !group.collectives.begin()->second.name.starts_with("gloo"))
      return;
    const int64_t first = is_whole ? 1 : group.collectives.begin()->first;
    if (group.collectives.rbegin()->first - first + 1 == std::ssize(group.collectives)) return;
    std::map<int64_t, Call> counted;
    for (auto& [number, call] : group.collectives) {
      if (is_whole) counted.emplace(counted.size() + 1, std::move(call));
    }
    group.collectives = std::move(counted);
    group.last_collective = is_whole ? std::optional(std::ssize(group.collectives)) : std::nullopt;
    group.has_transfers = true;
  }

  // Of a batch_isend_irecv, only the closing entry has a state.
  static void close_batch(Group& group, int64_t batch, Call::State state) {
    std::vector<Transfer>& open = group.open_transfers;
    while (state == Call::completed && !open.empty() && open.back().batch == batch) open.pop_back();
  }

  std::map<std::string, Group> groups_;
  std::map<int64_t, Group*> by_id_;
};

}  // namespace

bool may_be_flight(std::string_view head) {
  take_prefix(head, "\xEF\xBB\xBF");
  return is_pickle(head) ||
         head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size())).starts_with('{');
}

bool looks_like_flight(std::string_view head) {
  constexpr std::string_view kKeys[] = {"entries", "pg_config", "comm_lib_version",
                                        "nccl_comm_state"};
  const auto is_there = [&](std::string_view key) { return head.find(key) != head.npos; };
  // PyTorch's traces have a pg_config too.
  return may_be_flight(head) && !is_there("\"schemaVersion\"") && !is_there("\"traceEvents\"") &&
         std::ranges::any_of(kKeys, is_there);
}

std::optional<int64_t> rank_in_name(std::string_view path) {
  std::string_view name = base_name(path);
  for (const std::string_view suffix : {".json", ".pkl", ".pickle"}) {
    if (name.size() > suffix.size() &&
        equals_ignoring_case(name.substr(name.size() - suffix.size()), suffix)) {
      name.remove_suffix(suffix.size());
    }
  }
  return parse_integer(name.substr(name.find_last_not_of("0123456789") + 1));
}

std::optional<Flight> parse_flight(const std::string& path, std::string_view content,
                                   std::optional<int64_t> rank) {
  const Document document =
      is_pickle(content) ? parse_pickle(path, as_bytes(content)) : parse_json(path, content);
  const Value& root = *document.root;
  if (root["version"].kind == Value::null ||
      (root["entries"].kind == Value::null && root["pg_config"].kind == Value::null)) {
    return std::nullopt;
  }
  if (!rank) fail("{}: a flight-recorder dump's name must end in its rank, as PyTorch's do", path);
  if (*rank >= job::kLargestJob) fail("{}: the number at the end of its name is no rank", path);
  DumpReader reader;
  reader.read_configuration(root["pg_config"], 16 * content.size());
  // No real entry is smaller.
  const std::span<Value* const> entries = first_items(root["entries"], content.size() / 16);
  for (const Value* entry : entries) reader.read_entry(*entry);
  reader.read_counters(root["pg_status"]);
  const bool is_whole = !entries.empty() && (*entries[0])["record_id"].integer == 0 &&
                        (*entries.back())["record_id"].integer == std::ssize(entries) - 1;
  return Flight{path,
                *rank,
                reader.finish(is_whole),
                is_whole,
                count_of(root["sonde"]["time_ns"]).value_or(0),
                root["sonde"]["is_last"].integer != 0};
}

}  // namespace sonde::comm
