// Tells a signal that was sent to sonde alone from one that went to its whole process group, which
// the job has then had too. It is a process in that group that nobody signals by itself.
#pragma once

#include <csignal>

#include "base/file.h"

namespace sonde::launch {

class Witness {
 public:
  Witness();
  Witness(const Witness&) = delete;
  ~Witness();

  // In the job's process, before it starts: what has come so far was too early for it.
  void forget() const;

  // Whether it got this signal too, from the same sender.
  bool has_seen(const siginfo_t& info) const;

 private:
  Descriptor line_;
  pid_t pid_ = -1;
};

}  // namespace sonde::launch
