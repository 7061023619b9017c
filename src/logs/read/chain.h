// Of exceptions that were raised one from another, which tells the cause.
#pragma once

#include "logs/read/event_store.h"
#include "logs/read/traceback.h"

namespace sonde::logs {

class ExceptionChain {
 public:
  // Adds the next exception of one writer, and marks all of a chain but the telling one.
  size_t add(Event event, const Traceback& traceback, EventStore& store);

 private:
  bool tells_more(const Event& later, const Traceback& traceback, const Event& teller) const;

  std::optional<size_t> teller_;
  int64_t tellers_frames_ = 0;
  bool is_ignored_ = false;
};

}  // namespace sonde::logs
