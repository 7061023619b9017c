// The CSVs of `msprof op`, which have a row for each core. Those of one folder describe one launch.
#pragma once

#include "trace/read/readers.h"

namespace sonde::trace {

class CoreTables {
 public:
  // Whether the input starts with the header of such a table.
  static bool fits(const Input& input);

  // Throws Error.
  void read(Input& input, const Source& source, Warnings& warnings);
  void add_to(Builder& builder) const;

 private:
  using Cells = std::map<std::string, std::string>;
  struct Launch {
    Source source;
    std::string name;
    std::string device = "0";
    std::optional<int64_t> duration;
    std::map<std::pair<int64_t, std::string>, Cells> cores;  // By block and sub-block.
  };

  static void add_launch(const Launch& launch, Builder& builder);

  std::map<std::string, Launch> launches_;
};

}  // namespace sonde::trace
