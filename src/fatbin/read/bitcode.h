// As much of LLVM's bitcode as tells where a file ends and which functions it defines.
#pragma once

#include "fatbin/model.h"

namespace sonde::fatbin {

// Of the file that starts here; 0 if it has no whole module.
uint64_t bitcode_size(Bytes bytes);

// Throws Error at damage.
std::vector<Function> bitcode_functions(const std::string& name, Bytes bytes);

}  // namespace sonde::fatbin
