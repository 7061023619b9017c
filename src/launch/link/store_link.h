// The link between nodes that share no disk. docs/nodes.md lists its keys.
#pragma once

#include "launch/link/link.h"
#include "launch/link/redis.h"

namespace sonde::launch {

// A node's place in its job. An id may be used again, so the store numbers the attempts.
struct Seat {
  uint32_t job = 0;  // Its key.
  std::string name;
  uint32_t folder = 0;  // New in each attempt.
};

class StoreLink final : public Link {
 public:
  // Without a seat, it is for the attempt that began last.
  StoreLink(StoreAddress address, std::string job_id, std::optional<Seat> seat = {})
      : redis_(std::move(address)), job_id_(std::move(job_id)), seat_(std::move(seat)) {}

  Board read_board() override;
  void post(const Request& request) override;
  void post_progress(uint32_t word) override;
  bool claim(const std::string& event) override;
  void announce(const NodeState& state) override;
  std::vector<NodeState> nodes(const std::vector<std::string>& names) override;
  void put_evidence(const std::string& node, const std::string& bundle) override;
  std::vector<std::string> get_evidence(const std::vector<std::string>& nodes) override;

  // Its part of the keys.
  const std::string& attempt();

 private:
  std::string job_key(std::string_view name) const;
  std::string key(std::string_view name);
  std::string find_attempt();
  bool is_over(const std::string& attempt);
  void enrol();
  void set_on_board(const std::string& field, const std::string& value);

  Redis redis_;
  std::string job_id_;
  std::optional<Seat> seat_;
  std::string attempt_;
};

}  // namespace sonde::launch
