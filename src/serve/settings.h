// The user's settings. A page's own storage would not do, since its port differs each time.
#pragma once

#include <string>

#include "base/json_fwd.h"

namespace sonde::serve {

// An object. Throws Error, with the place, if the file has none.
Json read_settings();

// Changes only the members that `changes` has. Throws Error rather than replace a file that cannot
// be read.
void change_settings(const std::string& changes);

}  // namespace sonde::serve
