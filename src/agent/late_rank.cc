#include "agent/late_rank.h"

#include <linux/prctl.h>
#include <unistd.h>

#include <cstdarg>

#include "agent/capture.h"
#include "agent/dispositions.h"
#include "agent/journal.h"
#include "agent/own_space.h"
#include "agent/profiling.h"
#include "agent/wrapping.h"
#include "unwind/python.h"

namespace sonde::agent {
namespace {

Next<int(const char*, const char*, int)> next_setenv("setenv");
Next<int(char*)> next_putenv("putenv");
Next<int(int, ...)> next_prctl("prctl");

void adopt(record::Placement placement) {
  const record::Placement known = process_placement();
  const bool is_same = placement.has_ranks_of(known) && placement.node_rank == known.node_rank &&
                       placement.job_size == known.job_size;
  if (!placement.is_ranked() || is_same) return;
  change_placement(placement);
  take_over_termination();
  rewrite_profile();
}

void read_variables() {
  record::Placement placement =
      record::find_placement([](const char* name) { return find_variable(environ, name); });
  // mp.spawn's index is in no variable.
  if (placement.local_rank < 0) placement.local_rank = process_placement().local_rank;
  adopt(placement);
}

void read_spawn_index() {
  record::Placement placement = process_placement();
  if (placement.local_rank >= 0) return;
  OwnSpace space;
  const unwind::Python python(space, kMachine, space.modules());
  placement.local_rank = python.spawn_index(space, own_tid());
  adopt(placement);
}

void note_variable(std::string_view name) {
  if (std::ranges::count(record::kLateVariables, name) > 0 && owns_memory())
    call_exclusively(read_variables);
}

}  // namespace

void set_up_late_rank() {
  next_setenv.get();
  next_putenv.get();
  next_prctl.get();
}

SONDE_EXPORT int setenv(const char* name, const char* value, int replace) noexcept {
  const int result = next_setenv.get()(name, value, replace);
  if (result == 0) note_variable(name);
  return result;
}

SONDE_EXPORT int putenv(char* entry) noexcept {
  const int result = next_putenv.get()(entry);
  const std::string_view text = entry;
  if (result == 0) note_variable({entry, std::min(text.find('='), text.size())});
  return result;
}

// The first thing that a worker of mp.spawn does is to ask for SIGINT at its parent's death.
SONDE_EXPORT int prctl(int option, ...) noexcept {
  va_list list;
  va_start(list, option);
  std::array<unsigned long, 4> words = {};
  for (unsigned long& word : words) word = va_arg(list, unsigned long);
  va_end(list);
  if (option == PR_SET_PDEATHSIG && static_cast<int>(words[0]) == SIGINT && owns_memory())
    call_exclusively(read_spawn_index);
  return next_prctl.get()(option, words[0], words[1], words[2], words[3]);
}

}  // namespace sonde::agent
