// The binaries that a path stands for: itself, or those in a folder, a wheel or another archive.
#pragma once

#include <functional>

#include "fatbin/model.h"

namespace sonde::fatbin {

// Visits them one at a time. In folders and archives, files of other kinds are passed over. What
// cannot be read, or makes `visit` throw Error, adds to `errors`, and the rest is still visited.
void for_each_binary(const std::string& path, const std::function<void(Binary)>& visit,
                     std::vector<std::string>& errors);

}  // namespace sonde::fatbin
