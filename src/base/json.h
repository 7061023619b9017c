// For the few files that write JSON; the library's header is heavy.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "base/json_fwd.h"

namespace sonde {

// Bytes that are not UTF-8 become U+FFFD.
inline std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json hex(uint64_t address) { return fmt::format("{:#x}", address); }
inline Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
inline Json unless_zero(int64_t number) { return number == 0 ? Json() : Json(number); }

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace sonde
