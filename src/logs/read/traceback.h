// Follows the Python tracebacks of one writer, line by line.
#pragma once

#include "job/finding.h"

namespace sonde::logs {

class TracebackReader {
 public:
  struct Exception {
    job::Site site;               // Unknown if no frame is in the user's code.
    std::optional<int64_t> rank;  // Where the writer relays a worker's traceback.
    bool is_chained = false;      // It was raised while the one before was handled.
    bool is_inner = false;        // The one before only passed it on.
  };

  // `line` has no launcher's labels. Returns the exception if it is a traceback's last line.
  std::optional<Exception> read(std::string_view line);

  // Whether a line may matter while no traceback is open.
  static bool may_start(std::string_view line);
  bool is_open() const { return is_open_; }

 private:
  bool is_open_ = false;
  Exception next_;
};

}  // namespace sonde::logs
