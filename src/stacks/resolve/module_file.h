#pragma once

#include <unordered_map>

#include "stacks/model.h"
#include "symbols/symbolizer.h"

namespace sonde::stacks {

Levels to_levels(const symbols::Answer& answer);

// One binary, shared by every module of every dump that it serves. Each address is looked up once.
class ModuleFile {
 public:
  // `image` is null if only the build-id is known.
  ModuleFile(elf::ImagePtr image, std::string build_id, symbols::SearchPaths paths,
             Warnings& warnings, uint64_t fingerprint);

  const elf::Image* image() const { return image_.get(); }
  int64_t modified_s();
  symbols::Symbolizer& symbolizer();

  // Whether the file has symbols of this name, of which none is at `address` or ends there.
  bool has_elsewhere(std::string_view symbol, uint64_t address);

  // Gives the frame its levels: now, or else, and then the result is false, at the next answer().
  bool ask(Frame& frame, uint64_t address);
  void answer();

 private:
  elf::ImagePtr image_;
  std::string build_id_;
  symbols::SearchPaths paths_;
  Warnings& warnings_;
  uint64_t fingerprint_;
  std::optional<int64_t> modified_s_;
  std::optional<symbols::Symbolizer> symbolizer_;
  std::optional<std::unordered_multimap<std::string_view, Range>> by_name_;
  std::vector<std::pair<Frame*, uint64_t>> questions_;
  std::unordered_map<uint64_t, std::shared_ptr<const Levels>> known_;
};

}  // namespace sonde::stacks
