// PyTorch's flight recorder: the latest collectives that one rank has queued, by process group.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sonde::stacks {

struct Collective {
  enum State : uint8_t { scheduled, started, completed };

  std::string name;    // "nccl:all_reduce"
  std::string shapes;  // "Float[4, 8]", of its inputs.
  std::string site;    // Its caller in Python, where the dump has it.
  State state = scheduled;
};

struct FlightGroup {
  std::string description;
  std::vector<int64_t> ranks;                 // Empty if the dump does not list them.
  std::map<int64_t, Collective> collectives;  // By sequence number.
  std::optional<Collective> open_message;     // The first send or receive that has not completed.
};

struct Flight {
  std::string source;
  int64_t rank = 0;
  std::map<std::string, FlightGroup> groups;
};

constexpr size_t kLargestFlight = size_t{256} << 20;

// Whether a file that starts with `head` is a pickle or a JSON object.
bool may_be_flight(std::string_view head);

// Whether it also has one of the keys that a dump starts with.
bool looks_like_flight(std::string_view head);

// A dump's rank is only in its name, as the number at its end.
std::optional<int64_t> rank_in_name(std::string_view path);

// Absent if the data is something else. Throws Error at damage.
std::optional<Flight> parse_flight(const std::string& path, std::string_view content);

}  // namespace sonde::stacks
