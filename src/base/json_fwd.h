// Declares Json, for headers that only pass it on. base/json.h defines it.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace sonde {

using Json = nlohmann::ordered_json;

}  // namespace sonde
