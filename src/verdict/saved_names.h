// The names files of a run folder: for each binary, the functions and lines of the addresses that
// the run's records have.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "base/archive.h"
#include "symbols/search.h"

namespace sonde::verdict {

class SavedNames final : public symbols::NameStore {
 public:
  // Only one that `is_recording` keeps what it is told.
  explicit SavedNames(bool is_recording = false) : is_recording_(is_recording) {}

  // It is read when its binary is asked for. A damaged one is passed over.
  void offer(const File& file);

  // The names and contents of files for what it has been told since the last call. Equal content
  // gets one name, so nodes that have seen the same addresses add no file.
  std::map<std::string, std::string> take_files();

  std::optional<Module> find(const std::string& key) override;
  std::optional<symbols::Answer> lookup(const std::string& key, uint64_t address) override;
  void note(const std::string& key, const Module& module, std::span<const uint64_t> addresses,
            std::span<const symbols::Answer> answers) override;

 private:
  struct Names {
    std::vector<File> unread;
    Module module;
    std::map<uint64_t, symbols::Answer> answers;
    std::set<uint64_t> fresh;
  };

  void read(const File& file, Names& names);
  void keep(Names& names, const Module& module, uint64_t address, symbols::Answer answer);

  bool is_recording_;
  std::mutex mutex_;
  std::set<std::string> offered_;
  std::map<std::string, Names> by_key_;
  std::set<std::string, std::less<>> texts_;
};

// `paths`, with the names that these folders have.
symbols::SearchPaths with_saved_names(symbols::SearchPaths paths,
                                      const std::vector<std::string>& folders);

}  // namespace sonde::verdict
