// The link between nodes that share the run folder.
#pragma once

#include "base/file.h"
#include "launch/link/link.h"

namespace sonde::launch {

// It throws nothing: a folder that cannot be written only carries no messages.
class FolderLink final : public Link {
 public:
  explicit FolderLink(std::string folder) : folder_(std::move(folder)) {}

  // Makes the file that is polled; a missing one may be cached as missing for a minute.
  static void prepare(const std::string& folder);

  // Its `epoch` is the folder's id.
  Board read_board() override;
  void post(const Request& request) override;
  void post_progress(uint32_t word) override;
  bool claim(const std::string& event) override;
  void announce(const NodeState& state) override;
  std::vector<NodeState> nodes(const std::vector<std::string>& names) override;

 private:
  void write_slot(size_t number, const std::string& text);

  std::string folder_;
  Descriptor reader_;
  Descriptor writer_;
};

// The names of a folder's own files that start and end so.
std::vector<std::string> names_in(const std::string& folder, std::string_view prefix,
                                  std::string_view suffix);

}  // namespace sonde::launch
