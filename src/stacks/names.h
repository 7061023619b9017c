// The names of signals, registers and the ends of stacks, and what a signal means.
#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

// "SIGSEGV", or "signal 40" for one without a name.
std::string signal_name(int number);

// From "11" or "SIGSEGV"; 0 if it is neither.
int parse_signal(std::string_view text);

// "segmentation fault"; empty for an unusual signal.
std::string_view signal_meaning(int number);

// "SIGSEGV (segmentation fault)".
std::string signal_text(int number);

// "exited with status 3" or "was ended by SIGKILL (killed)", from waitpid()'s status.
std::string describe_status(int wait_status);

// One sentence on what caused a thread's signal; empty if nothing more is known.
std::string explain_signal(const Process& process, const Thread& thread);

// By DWARF number; empty for a machine that is not known.
std::span<const std::string_view> register_names(uint16_t machine);

struct EndNames {
  std::string_view key;   // For JSON.
  std::string_view text;  // For people; empty if there is nothing to remark.
};
EndNames describe_end(record::End end);

}  // namespace sonde::stacks
