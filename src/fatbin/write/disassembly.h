#pragma once

#include "fatbin/read/contents.h"

namespace sonde::fatbin {

struct DisassemblyOptions {
  bool lines = false;
  bool demangle = false;
};

// The functions' instructions in hgobjdump's layout. Without a decoder for them they are raw
// words, and a warning says what to install.
std::string disassemble(const Contents& contents, std::vector<const Function*> functions,
                        const DisassemblyOptions& options, Warnings& warnings);

// What T-Head's own tool prints for the image, without its heading; absent if it is not installed.
std::optional<std::string> ask_hgobjdump(const Contents& contents,
                                         std::vector<std::string> options);

}  // namespace sonde::fatbin
