#include "comm/read/own_flights.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "comm/read/flight_dump.h"
#include "comm/read/queues.h"

namespace sonde::comm {
namespace {

std::optional<int64_t> take_last_number(std::string_view& name) {
  const size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::string_view number = name.substr(dash + 1);
  name = name.substr(0, dash);
  return parse_integer(number);
}

// Its name is <host>-<pid>-<recorder>.flight. PyTorch has one recorder for Gloo and one for NCCL,
// whose groups may have the same names.
std::optional<Flight> read_own_dump(const File& file, const job::Roster& roster) {
  std::string_view name = base_name(file.name());
  name = name.substr(0, name.rfind('.'));
  const int64_t recorder = take_last_number(name).value_or(0);
  const int64_t pid = take_last_number(name).value_or(0);
  const std::optional<int64_t> rank = current_rank(roster, name, pid);
  if (!rank) return std::nullopt;
  std::optional<Flight> flight =
      parse_flight(file.name(), as_text(file.read(kLargestFlight).bytes), rank);
  if (!flight) fail("{}: this data is no flight-recorder dump", file.name());
  for (Group& group : flight->groups) group.key = fmt::format("{} {}", recorder, group.key);
  return flight;
}

bool has_device_calls(const Flight& flight) {
  return std::ranges::any_of(flight.groups, [](const Group& group) {
    return !group.collectives.empty() &&
           !group.collectives.begin()->second.name.starts_with("gloo");
  });
}

// A rank that was killed has left only the dump of an earlier look.
void drop_outdated(std::vector<Flight>& flights, int64_t last_call_ns) {
  constexpr int64_t kClockSkewNs = 2'000'000'000;
  std::erase_if(flights, [&](const Flight& flight) {
    return flight.groups.empty() ||
           (!flight.is_last && flight.taken_ns < last_call_ns - kClockSkewNs);
  });
}

std::vector<Flight> joined_by_rank(std::vector<Flight> parts) {
  std::ranges::stable_sort(parts, {}, &Flight::rank);
  std::vector<Flight> flights;
  for (Flight& part : parts) {
    if (flights.empty() || flights.back().rank != part.rank) {
      flights.push_back(std::move(part));
      continue;
    }
    flights.back().is_whole &= part.is_whole;
    std::ranges::move(part.groups, std::back_inserter(flights.back().groups));
  }
  return flights;
}

}  // namespace

std::vector<Flight> read_own_flights(const std::vector<File>& dumps,
                                     const std::vector<Record>& queues, const job::Roster& roster,
                                     std::vector<std::string>& errors, Warnings& warnings) {
  std::vector<std::optional<Flight>> found(dumps.size());
  Warnings failures;
  parallel_for(dumps.size(), [&](size_t i) {
    try {
      found[i] = read_own_dump(dumps[i], roster);
    } catch (const Error& error) {
      failures.add(error.what());
    }
  });
  std::ranges::move(failures.list(), std::back_inserter(errors));
  std::vector<Flight> parts;
  for (std::optional<Flight>& flight : found) {
    if (flight) parts.push_back(std::move(*flight));
  }
  std::vector<Flight> queued = flights_of(queues, roster, warnings);
  drop_outdated(parts, std::max(last_call_ns(parts), last_call_ns(queued)));
  // PyTorch knows the same calls, and also which of them have finished.
  if (std::ranges::none_of(parts, has_device_calls))
    std::ranges::move(queued, std::back_inserter(parts));
  return joined_by_rank(std::move(parts));
}

}  // namespace sonde::comm
