#pragma once

#include <map>

#include "stacks/resolve/module_file.h"

namespace sonde::stacks {

// Gives frames their functions and lines. Files stay loaded from one call to the next.
class Resolver {
 public:
  Resolver(symbols::SearchPaths paths, Warnings& warnings)
      : paths_(std::move(paths)), warnings_(warnings) {}

  const symbols::SearchPaths& paths() const { return paths_; }

  void resolve(std::span<Process* const> processes);
  void resolve(std::vector<Process>& processes);

  // The file that the module was loaded from; or null, with the module's problem set.
  ModuleFile* find_file(Module& module, uint16_t machine, std::span<Frame* const> frames = {});

 private:
  struct Candidate {
    std::string path;
    ModuleFile* file = nullptr;  // Null if it is no ELF file.
    bool is_original = false;    // It is where the module was loaded from.
  };

  const std::vector<Candidate>& candidates(const Module& module);
  ModuleFile& file_for(const std::string& key, const elf::ImagePtr& image,
                       const std::string& build_id, const std::string& root,
                       uint64_t fingerprint = 0);
  ModuleFile* find_without_binary(const Module& module);
  job::Owner owner_of(const std::string& path);
  bool ask(Process& process);

  symbols::SearchPaths paths_;
  Warnings& warnings_;
  std::map<std::string, std::vector<Candidate>> candidates_;
  std::map<std::string, ModuleFile> files_;
  std::map<std::string, job::Owner> owners_;
  std::vector<std::vector<Frame*>> frames_by_module_;  // Kept for its memory.
};

// Adds a line for each module that has a problem.
void report_problems(const Process& process, Warnings& warnings);

}  // namespace sonde::stacks
