#include "profile/read/function_start.h"

#include "unwind/eh_frame.h"

namespace sonde::profile {
namespace {

class FileSpace final : public unwind::AddressSpace {
 public:
  explicit FileSpace(const elf::Image& image) : image_(image) {}

  Bytes view(uint64_t address, uint64_t size) override {
    return Cursor(image_.at_address(address)).bytes(size);
  }
  const unwind::Module* module_at(uint64_t /*address*/) override { return nullptr; }
  bool is_executable(uint64_t /*address*/) override { return false; }

 private:
  const elf::Image& image_;
};

}  // namespace

uint64_t function_start(const elf::Image& image, uint64_t address) {
  const auto header = std::ranges::find(image.segments(), PT_GNU_EH_FRAME, &elf::Segment::type);
  if (header == image.segments().end()) return 0;
  FileSpace space(image);
  unwind::Fde fde;
  return find_fde(space, {.eh_frame_hdr = header->address}, address, fde) ? fde.begin : 0;
}

}  // namespace sonde::profile
