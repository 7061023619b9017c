// The events of one process or thread, with the work that it launched.
#pragma once

#include "trace/store/store.h"

namespace sonde::trace {

struct Selection {
  std::string pid;
  std::string tid;

  bool is_all() const { return pid.empty() && tid.empty(); }

  bool has(const Store& store, uint64_t event) const {
    if (is_all()) return true;
    const std::vector<Process>& processes = store.catalog().processes;
    if (processes[store.track(event).process].is_device)
      event = store.launcher(store.linked(event)).value_or(event);
    const Track& track = store.track(event);
    return (pid.empty() || processes[track.process].pid == pid) &&
           (tid.empty() || track.tid == tid);
  }
};

}  // namespace sonde::trace
