// Takes events from the readers in any order, and makes a store of them in bounded memory.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "trace/store/lane_assigner.h"
#include "trace/store/writer.h"

namespace sonde::trace {

// A reader may change a track until the end, since metadata can come late.
struct PendingTrack : Track {
  Kind default_kind = Kind::other;  // For its events that have none of their own.
  int64_t offset = 0;               // Added to its times.
  int64_t first = kLatest;
  int64_t last = -kLatest;
};

class Builder {
 public:
  // Its files are made in `folder`. Everything here throws Error.
  explicit Builder(std::string folder);

  uint32_t label(std::string_view name, std::string_view category, Kind kind);
  uint32_t add_process(Process process);
  uint32_t add_track(Track track);
  uint64_t add_args(std::string_view json);
  void add(uint32_t track, Event event);

  // Adds to what is known of that link.
  void add_link(const LinkUse& use);

  bool is_empty() const { return count_ == 0; }

  // Writes the events within `period` to `path`. `on_progress` gets the fraction that is done.
  void finish(const std::string& path, Period period,
              const std::function<void(double)>& on_progress);

  std::deque<Process> processes;
  std::deque<PendingTrack> tracks;
  Reported reported;
  Warnings warnings;

 private:
  uint32_t relabel(uint32_t label, Kind kind);
  void write_track(uint32_t number, Period period, StoreWriter& writer,
                   const std::function<void()>& tick);
  void list_used_tracks();
  void tell_of_strangers();

  std::string folder_;
  TempFile file_;
  Appender args_;
  ExternalSorter<Event, ByStart> events_;
  uint64_t count_ = 0;
  Catalog catalog_;
  std::map<std::tuple<int64_t, int64_t, std::string>, LinkUse> links_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t>
      others_;  // Events of no kind, by process and label.
  std::unordered_map<std::string, uint32_t> label_numbers_;
  size_t label_bytes_ = 0;
  std::unordered_map<uint64_t, uint32_t> relabelled_;
};

}  // namespace sonde::trace
