// Follows the Python tracebacks of one writer, line by line.
#pragma once

#include "job/finding.h"

namespace sonde::logs {

struct Traceback {
  enum class Link : uint8_t {
    none,
    cause,    // It was raised from the one before.
    context,  // It was raised while the one before was handled.
    inner,    // The one before only passed it on.
  };
  enum class Fate : uint8_t { uncaught, caught, ignored };

  Link link = Link::none;
  Fate fate = Fate::uncaught;
  int64_t first_line = 0;
  int64_t frames = 0;
  bool is_workers = false;
  job::Site site;               // Unknown if no frame is in the user's code.
  std::string script;           // Of the outermost frame that is.
  std::string statement;        // Of the innermost frame.
  std::optional<int64_t> rank;  // Where the writer relays a worker's traceback.
};

class TracebackReader {
 public:
  enum class Part : uint8_t { outside, inside, exception };

  // For an exception, `message` is cut to where that starts, and take() gives its traceback.
  Part read(std::string_view& message, int64_t line);
  Traceback take();

 private:
  enum class State : uint8_t { closed, after_frame, open };

  bool read_header(std::string_view message, int64_t line);
  bool read_frame(std::string_view message, int64_t line);
  bool read_exception(std::string_view& message) const;
  void add_frame(job::Site site);

  State state_ = State::closed;
  // Processes without labels write their tracebacks into each other.
  int64_t unfinished_ = 0;
  int64_t strays_ = 0;  // Other lines since the last of a traceback.
  int64_t last_exception_line_ = -1;
  bool announces_more_ = false;  // That line ends with a colon.
  bool has_header_ = false;
  Traceback next_;
  Traceback last_;
};

}  // namespace sonde::logs
