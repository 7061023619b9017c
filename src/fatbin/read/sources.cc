// Which source file each fatbin was compiled from, by the host's symbols.
#include <algorithm>
#include <map>

#include "fatbin/read/device_elf.h"
#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

// nvcc gives the host compiler "tmpxft_00004d14_00000000-6_gemm.compute_90.cudafe1.cpp" for
// gemm.cu.
std::string original_name(std::string_view name) {
  constexpr std::string_view kSuffix = ".cudafe1.cpp";
  if (name == "link.stub") return {};  // What nvlink made of several files.
  if (!name.ends_with(kSuffix)) return std::string(name);
  name.remove_suffix(kSuffix.size());
  if (name.starts_with("tmpxft_")) name.remove_prefix(name.find('_', name.find('-')) + 1);
  return fmt::format("{}.cu", name.substr(0, name.rfind(".compute_")));
}

struct SourceMarks {
  std::map<uint64_t, std::string_view> cuda;  // By the offset of the fatbin in the host file.
  std::map<uint64_t, std::string_view> hip;   // By the address of the bundle's wrapper.
};

// The local symbols of each source file follow a symbol with its name.
SourceMarks read_source_marks(const elf::Image& host) {
  constexpr size_t kLongestName = 4096;
  SourceMarks marks;
  std::string_view file;
  for (const elf::Symbol& symbol : symbols_of(host)) {
    if (symbol.type == STT_FILE) file = symbol.name.substr(0, kLongestName);
    if (symbol.binding != STB_LOCAL || symbol.section == 0) continue;
    const elf::Section& section = host.sections()[symbol.section];
    if (symbol.name == "fatbinData")
      marks.cuda[symbol.address - section.address + section.offset] = file;
    if (symbol.name == "__hip_fatbin_wrapper") marks.hip[symbol.address] = file;
  }
  return marks;
}

// A mark is at the start of its fatbin, and so between the fatbin's first image and the one before.
void name_cuda_sources(const SourceMarks& marks, uint64_t offset, std::span<Image> images) {
  std::map<size_t, std::string> sources;
  uint64_t previous = 0;
  for (Image& image : images) {
    if (image.fatbin == 0) continue;
    const auto [source, is_first] = sources.try_emplace(image.fatbin);
    const auto after = marks.cuda.upper_bound(image.offset - offset);
    if (is_first && after != marks.cuda.begin() && std::prev(after)->first > previous)
      source->second = original_name(std::prev(after)->second);
    previous = image.offset - offset;
    if (image.source.empty()) image.source = source->second;
  }
}

// The linker keeps bundles and their wrappers in the same order.
void name_hip_sources(const SourceMarks& marks, std::span<Image> images) {
  std::map<size_t, std::vector<Image*>> bundles;
  for (Image& image : images) {
    if (image.section == ".hip_fatbin") bundles[image.fatbin].push_back(&image);
  }
  if (bundles.size() != marks.hip.size()) return;
  auto mark = marks.hip.begin();
  for (const auto& [number, bundle] : bundles) {
    for (Image* image : bundle) image->source = mark->second;
    ++mark;
  }
}

}  // namespace

void name_sources(const elf::Image& host, uint64_t offset, std::span<Image> images) {
  if (std::ranges::all_of(images, [](const Image& image) { return image.fatbin == 0; })) return;
  try {
    const SourceMarks marks = read_source_marks(host);
    name_cuda_sources(marks, offset, images);
    name_hip_sources(marks, images);
  } catch (const Error&) {
    return;  // The device code is whole without the host's symbols.
  }
}

}  // namespace sonde::fatbin
