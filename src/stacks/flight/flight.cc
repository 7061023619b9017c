#include "stacks/flight/flight.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "stacks/flight/data.h"

namespace sonde::stacks {
namespace {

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

std::string site_text(const Value& frames) {
  for (const Value* frame : first_items(frames, 64)) {
    const std::string_view file = (*frame)["filename"].text.substr(0, 4096);
    if (!file.ends_with(".py") || file.find("/torch/") != std::string_view::npos) continue;
    return fmt::format("{} at {}:{}", short_text((*frame)["name"]), shortened(base_name(file), 200),
                       (*frame)["line"].integer);
  }
  return {};
}

void read_entry(const Value& entry, Flight& flight) {
  const Value& name = entry["process_group"];
  FlightGroup& group = flight.groups[short_text(name.kind == Value::string ? name : name.at(0))];
  if (group.description.empty()) group.description = short_text(name.at(1));
  const std::string_view state = entry["state"].text;
  Collective collective{short_text(entry["profiling_name"]), shapes_text(entry),
                        site_text(entry["frames"])};
  if (state == "started") collective.state = Collective::started;
  // Without device events, as under Gloo, being retired is the only sign of the end.
  if (state == "completed" || entry["retired"].integer != 0)
    collective.state = Collective::completed;
  std::optional<int64_t> number = entry["collective_seq_id"].as_integer();
  if (!number) number = entry["seq_id"].as_integer();
  if (entry["is_p2p"].integer != 0) {
    if (!group.open_message && collective.state != Collective::completed)
      group.open_message = collective;
  } else if (number) {
    // The last entry of a batch has the state of the whole.
    group.collectives[*number] = std::move(collective);
  }
}

// A list, or its text: "[0, 1, 2]".
std::vector<int64_t> read_ranks(const Value& value) {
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
  return ranks;
}

void read_groups(const Value& configuration, size_t budget, Flight& flight) {
  for (size_t i = 0; i + 1 < configuration.items.size(); i += 2) {
    const Value& settings = configuration.at(i + 1);
    const size_t size = settings["ranks"].items.size() + settings["ranks"].text.size();
    if (size > budget) return;
    budget -= size;
    FlightGroup& group = flight.groups[short_text(configuration.at(i))];
    group.description = short_text(settings["desc"]);
    group.ranks = read_ranks(settings["ranks"]);
  }
}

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
  return may_be_flight(head) && std::ranges::any_of(kKeys, is_there);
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

std::optional<Flight> parse_flight(const std::string& path, std::string_view content) {
  const Document document =
      is_pickle(content) ? parse_pickle(path, as_bytes(content)) : parse_json(path, content);
  const Value& root = *document.root;
  if (root["version"].kind == Value::null ||
      (root["entries"].kind == Value::null && root["pg_config"].kind == Value::null)) {
    return std::nullopt;
  }
  const std::optional<int64_t> rank = rank_in_name(path);
  if (!rank) fail("{}: a flight-recorder dump's name must end in its rank, as PyTorch's do", path);
  Flight flight{path, *rank};
  read_groups(root["pg_config"], 16 * content.size(), flight);
  // No real entry is smaller.
  for (const Value* entry : first_items(root["entries"], content.size() / 16))
    read_entry(*entry, flight);
  return flight;
}

}  // namespace sonde::stacks
