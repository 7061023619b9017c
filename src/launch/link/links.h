// A running job's links as one: its folder, and the store if it has one. It throws nothing. While
// the store is down, the folder alone serves.
#pragma once

#include "launch/link/folder_link.h"
#include "launch/link/store_link.h"

namespace sonde::launch {

struct LinkOptions {
  std::string folder;
  std::optional<StoreAddress> store;
  std::string job_id;
  Seat seat;
  bool shares_values = false;
};

class Links final : public Link {
 public:
  explicit Links(const LinkOptions& options);

  // Why the store is down; empty if it is not, or there is none.
  const std::string& outage() const { return outage_; }
  // For one who knows from elsewhere that trying would only take time.
  void pass_over_store();

  // Without the requests of other jobs.
  Board read_board() override;
  void post(const Request& request) override;
  void post_progress(uint32_t word) override;
  bool claim(const std::string& event) override;
  void announce(const NodeState& state) override;
  std::vector<NodeState> nodes(const std::vector<std::string>& names) override;
  void put_evidence(const std::string& node, const std::string& bundle) override;
  std::vector<std::string> get_evidence(const std::vector<std::string>& nodes) override;

 private:
  template <typename Use>
  void with_store(const Use& use);
  void adopt(const Board& fresh, Board& last);

  uint32_t job_;
  FolderLink folder_;
  std::optional<StoreLink> store_;
  std::string outage_;
  Clock::time_point next_try_;
  Board in_folder_;
  Board in_store_;
  Board merged_;
};

}  // namespace sonde::launch
