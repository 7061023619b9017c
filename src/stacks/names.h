// The names of signals, registers and the ends of stacks, and what a signal means.
#pragma once

#include "job/message.h"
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

// Whether a process gives itself this signal, as a rule.
bool is_fault_signal(int number);

// "exited with status 3" or "was ended by SIGKILL", from waitpid()'s status.
job::Message status_message(int wait_status);

// One sentence on what caused a thread's signal; without a key if nothing more is known.
job::Message explain_signal(const Process& process, const Thread& thread);
// The same in English, or empty.
std::string explanation_text(const Process& process, const Thread& thread);

// The key of the message for what made the thread call abort(); empty if that is not known.
std::string_view abort_reason(const Thread& thread);

// By DWARF number; empty for a machine that is not known.
std::span<const std::string_view> register_names(uint16_t machine);

struct EndNames {
  std::string_view key;   // For JSON.
  std::string_view text;  // For people; empty if there is nothing to remark.
};
EndNames describe_end(record::End end);

}  // namespace sonde::stacks
