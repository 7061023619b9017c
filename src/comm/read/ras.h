// Reads the answers of NCCL's RAS to VERBOSE STATUS, which all of its versions give as text.
#pragma once

#include <set>

#include "base/archive.h"

namespace sonde::comm {

struct RasFact {
  enum Kind : uint8_t { behind, unreachable, error };

  Kind kind = behind;
  int64_t pid = 0;
  std::string address;
  std::string communicator;
  std::string text;  // The kind of collective, or the error.
  int64_t count = 0;
  int64_t most = 0;  // Of any rank in that communicator.

  auto operator<=>(const RasFact&) const = default;
};

struct RasStatus {
  std::string source;
  std::set<RasFact> facts;
};

// Healthy ranks differ too, so only what is the same in each of the answers counts. Throws Error.
RasStatus read_ras(const File& file);
std::set<RasFact> parse_ras(std::string_view answers);

}  // namespace sonde::comm
