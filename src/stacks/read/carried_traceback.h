// Tracebacks that an exception carries as text, as those of workers in other processes do.
#pragma once

#include "stacks/failure.h"

namespace sonde::stacks {

Frame python_frame(std::string_view function, std::string_view file, uint64_t line);

// Appends the exceptions of the text to `chain`, whose last one carries it.
void add_carried_exceptions(std::string_view text, std::vector<Exception>& chain);

}  // namespace sonde::stacks
