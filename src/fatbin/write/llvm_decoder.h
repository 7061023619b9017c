#pragma once

#include <memory>

#include "fatbin/read/contents.h"

namespace sonde::fatbin {

// Decodes instructions through libLLVM, which is loaded when it is first needed.
class LlvmDecoder {
 public:
  // Throws Error, with what to install, if no libLLVM here knows the image's processor.
  explicit LlvmDecoder(const Contents& contents);

  // Returns the size of the first instruction; 0 if it is none.
  size_t decode(Bytes code, uint64_t address, std::string& text) const;

 private:
  std::shared_ptr<void> context_;
};

}  // namespace sonde::fatbin
