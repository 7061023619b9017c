// From the call sites of records to functions and lines.
#pragma once

#include <map>

#include "comm/record.h"
#include "job/finding.h"
#include "symbols/symbolizer.h"

namespace sonde::comm {

class SiteResolver {
 public:
  SiteResolver(symbols::SearchPaths paths, Warnings& warnings)
      : paths_(std::move(paths)), warnings_(warnings) {}

  // Unknown for a bad offset.
  const job::Site& resolve(const Record& record, uint32_t site);

 private:
  struct Binary {
    std::unique_ptr<symbols::Symbolizer> symbolizer;
    std::map<uint64_t, job::Site> sites;
  };

  symbols::SearchPaths paths_;
  Warnings& warnings_;
  std::map<std::string, Binary, std::less<>> binaries_;
};

// The same on all ranks for one call from one place, whatever its size.
uint64_t place_key(const Record& record, uint32_t site);

}  // namespace sonde::comm
