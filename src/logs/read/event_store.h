// Keeps a bounded number of events, with those of one kind and process folded into one.
#pragma once

#include <unordered_map>

#include "logs/scan.h"

namespace sonde::logs {

class EventStore {
 public:
  EventStore(std::vector<Event>& events, Warnings& warnings)
      : events_(events), warnings_(warnings) {}

  // Returns its index, which holds until make_room().
  size_t add(Event event);
  Event& operator[](size_t index) { return events_[index]; }

  bool is_full() const;
  // Keeps the first that may be causes, and the latest, since those show the ending.
  void make_room();

 private:
  std::vector<Event>& events_;
  Warnings& warnings_;
  std::unordered_map<std::string, size_t> by_key_;
};

}  // namespace sonde::logs
