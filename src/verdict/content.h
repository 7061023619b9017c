// What the first bytes show of files that were found in a folder or an archive, whatever their
// names.
#pragma once

#include "base/archive.h"

namespace sonde::verdict {

enum class Content : uint8_t { other, dump, flight };

// A log that quotes a dump is one only if `dumps_only` is set; otherwise it is read as a log.
Content content_of(const File& file, bool dumps_only);

// The same for each of `names`, but packed files are not opened. Of very many files whose names
// differ only in digits, the first few hundred tell whether the rest may be dumps.
std::vector<Content> contents_of(const std::string& folder, const std::vector<std::string>& names,
                                 bool dumps_only);

}  // namespace sonde::verdict
