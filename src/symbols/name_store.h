// Answers that are kept with a run, and serve where its binaries are gone or have been rebuilt.
#pragma once

#include <optional>
#include <span>

#include "symbols/answer.h"

namespace sonde::symbols {

// Thread-safe. Its answers' strings live as long as it does.
class NameStore {
 public:
  struct Module {
    Detail detail = Detail::none;
    int64_t modified_s = 0;  // Of the binary.
  };

  virtual ~NameStore() = default;

  // A key is a build-id, or stands for the layout of a binary that has none.
  virtual std::optional<Module> find(const std::string& key) = 0;
  virtual std::optional<Answer> lookup(const std::string& key, uint64_t address) = 0;
  virtual void note(const std::string& key, const Module& module,
                    std::span<const uint64_t> addresses, std::span<const Answer> answers) = 0;
};

}  // namespace sonde::symbols
