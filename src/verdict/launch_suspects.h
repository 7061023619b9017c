// Which of a process's launches a fault or a hang can be in.
#pragma once

#include <functional>

#include "stacks/read/launch_record.h"

namespace sonde::verdict {

using Launch = record::launches::Slot;

struct LaunchSuspects {
  enum Proof : uint8_t {
    unfinished,  // They are all that no wait had shown to be finished.
    named,       // They are those of the kernel that other evidence names.
    oldest,      // The first has not ended, and those before it have.
    numbered,    // The runtime gave its number.
  };

  Proof proof = unfinished;
  std::vector<Launch> launches;  // The oldest first.
  std::vector<uint32_t> sites;   // Of those, each once.
  bool is_partial = false;       // Others are lost.

  // Whether it can only be a launch from sites[0].
  bool have_one_site() const { return sites.size() == 1 && !is_partial; }
};

// Whether evidence names a kernel, given its mangled name.
using KernelTest = std::function<bool(std::string_view kernel)>;

// `is_named` may be empty. If it fits no launch, it is of no account.
LaunchSuspects find_suspects(const stacks::LaunchRecord& record, const KernelTest& is_named);

// Whether an error's text has the kernel's name as that of a function, and not as a mere word.
bool names_kernel(std::string_view text, std::string_view kernel);

// Whether the thread is inside the kernel, on a device that is the CPU.
bool runs_kernel(const stacks::Process& process, const stacks::Thread& thread,
                 std::string_view kernel);

}  // namespace sonde::verdict
