// Writes .tar.gz archives, and unpacks those that nobody vouches for. Everything here throws Error.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace sonde {

struct TarMember {
  std::string name;
  std::string content;
};

std::string pack_tar(const std::vector<TarMember>& members);

// Makes only plain files, and only below `folder`, which must be new. A link, or a name that leads
// elsewhere, is left out with a warning. `source` names the archive in messages.
void extract_tar(const std::string& source, Bytes packed, const std::string& folder, uint64_t limit,
                 const std::function<bool(const std::string&)>& is_wanted, Warnings& warnings);

}  // namespace sonde
