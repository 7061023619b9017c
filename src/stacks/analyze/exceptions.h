// Which exception of a chain is the one to tell of.
#pragma once

#include "job/finding.h"
#include "stacks/failure.h"

namespace sonde::stacks {

// The innermost cause that passed through the user's code. Null if the process has no exception.
const Exception* telling_exception(const Process& process);

// That one's traceback, if it has one; else the thread that failed.
const Thread& telling_thread(const Process& process);

// It only reports that another process has failed, or that this one was told to stop.
bool is_relaying(const Exception& exception);

// "KeyError: 'label'", in one line of bounded length.
std::string exception_text(const Exception& exception);

// What led to the telling exception or came of it, where that is worth knowing.
std::vector<job::Message> chain_messages(const Process& process);

}  // namespace sonde::stacks
