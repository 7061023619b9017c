#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "dwarf/companions.h"
#include "dwarf/unit.h"

namespace sonde::dwarf {

// Finds the half of a unit that -gsplit-dwarf left in a .dwo or .dwp file. Thread-safe.
class SplitUnits {
 public:
  SplitUnits(Companions& companions, Warnings& warnings)
      : companions_(companions), warnings_(warnings) {}

  // `unit` itself if it is whole, or, with a warning, if its other half is missing.
  Unit& whole(Unit& unit);

 private:
  File* open(const std::string& path);
  void read_packages();
  void read_package_index(File& package);
  Unit* find_in_package(Unit& skeleton, uint64_t id);
  Unit* find_in_file(const std::string& path, Unit& skeleton, uint64_t id);

  Companions& companions_;
  Warnings& warnings_;
  std::mutex mutex_;
  std::list<File> files_;
  std::once_flag packages_read_;
  std::unordered_map<uint64_t, std::pair<File*, PackageOffsets>> packaged_;
};

}  // namespace sonde::dwarf
