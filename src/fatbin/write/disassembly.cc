#include "fatbin/write/disassembly.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/program.h"
#include "base/text.h"
#include "fatbin/read/device_elf.h"
#include "fatbin/write/llvm_decoder.h"
#include "symbols/demangle.h"
#include "symbols/symbolizer.h"

namespace sonde::fatbin {
namespace {

struct Instruction {
  uint64_t address = 0;
  Bytes bytes;
  std::string text;
  std::string label;
};

// The image is in no file of its own, so the tool reads it from this process's memory.
std::string run_on_image(std::vector<std::string> command, const Contents& contents) {
  const Descriptor file(memfd_create("image", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), as_text(contents.bytes.bytes)))
    fail_errno(command[0], "give the image to");
  command.push_back(fmt::format("/proc/{}/fd/{}", getpid(), file.get()));
  return output_of(command);
}

// By section and offset: the text and the label.
using Listing = std::map<std::pair<std::string, uint64_t>, std::pair<std::string, std::string>>;

Listing ask_nvdisasm(const Contents& contents) {
  std::string tool = find_program("nvdisasm");
  for (const std::string& root : {environment("CUDA_HOME"), std::string("/usr/local/cuda")}) {
    if (tool.empty() && !root.empty() && is_regular_file(root + "/bin/nvdisasm"))
      tool = root + "/bin/nvdisasm";
  }
  if (tool.empty()) fail("install nvdisasm, from the CUDA toolkit or conda-forge's cuda-nvdisasm");
  const std::string output = run_on_image({tool, "-c"}, contents);
  Listing listing;
  std::string section;
  std::string label;
  for (const std::string_view raw : split_lines(output)) {
    std::string_view line = trim(raw);
    if (line.starts_with(".L") && line.ends_with(':')) label = line;
    if (std::string_view rest = line; take_word(rest) == ".section")
      section = rest.substr(0, rest.find(','));
    const size_t end = line.find("*/");
    if (!line.starts_with("/*") || end == std::string_view::npos || end < 2) continue;
    if (const auto offset = parse_hex(line.substr(2, end - 2)))
      listing[{section, *offset}] = {std::string(trim(line.substr(end + 2))),
                                     std::exchange(label, {})};
  }
  return listing;
}

class Disassembler {
 public:
  Disassembler(const Contents& contents, const DisassemblyOptions& options, Warnings& warnings)
      : file_(*contents.elf), options_(options) {
    if (options.lines)
      symbolizer_.emplace(contents.elf, "", symbols::SearchPaths(), warnings,
                          symbols::Symbolizer::Cache::ignore);
    if (options.lines && symbolizer_->detail() < symbols::Detail::some_lines)
      warnings.add("an image has no source lines; compile it with -g, or nvcc's -lineinfo");
    try {
      choose_decoder(contents);
    } catch (const Error& error) {
      warnings.add(fmt::format("instructions are shown as raw words: {}", error.what()));
    }
  }

  std::string print(const Function& function) {
    const elf::Section& section = file_.sections()[function.section];
    std::string text;
    if (std::exchange(last_section_, &section) != &section)
      text += fmt::format("\nDisassembly of section {}:\n", printable(section.name));
    // Addresses are shown as the file has them.
    const uint64_t base = file_.is_unlinked() ? section.address : 0;
    text += fmt::format(
        "\n{:0{}x} {}:\n", function.address - base, file_.is_64_bit() ? 16 : 8,
        printable(options_.demangle ? symbols::demangle(function.name) : function.name));
    const std::vector<Instruction> instructions = decode(function, section);
    const std::vector<std::string> places = places_of(instructions);
    for (size_t i = 0; i < instructions.size(); ++i) {
      const Instruction& instruction = instructions[i];
      if (!instruction.label.empty()) text += printable(instruction.label) + '\n';
      if (!places.empty() && !places[i].empty() && (i == 0 || places[i] != places[i - 1]))
        text += "; " + places[i] + '\n';
      std::string bytes;
      for (const uint8_t byte : instruction.bytes) bytes += fmt::format("{:02x} ", byte);
      text +=
          fmt::format("{:8x}: {:<29}\t{}\n", instruction.address - base, bytes, instruction.text);
    }
    return text;
  }

 private:
  void choose_decoder(const Contents& contents) {
    if (contents.image.vendor == Vendor::thead) {
      word_size_ = 8;
      fail("install hgobjdump, from T-Head's PPU SDK");
    }
    if (file_.machine() == EM_CUDA) {
      word_size_ = parse_integer(split(cuda_arch(file_).substr(3), 'a')[0]) < 70 ? 8 : 16;
      listing_ = ask_nvdisasm(contents);
    } else if (file_.machine() == EM_AMDGPU || file_.machine() == EM_RISCV) {
      llvm_.emplace(contents);
    } else {
      fail("no decoder for {} is public or known to sonde", contents.image.arch);
    }
  }

  std::vector<Instruction> decode(const Function& function, const elf::Section& section) const {
    std::vector<Instruction> instructions;
    for (size_t at = 0; at < function.code.size(); at += instructions.back().bytes.size()) {
      const Bytes rest = function.code.subspan(at);
      Instruction& instruction = instructions.emplace_back(Instruction{function.address + at});
      const size_t size = llvm_ ? llvm_->decode(rest, instruction.address, instruction.text) : 0;
      const size_t step = llvm_ && file_.machine() == EM_RISCV && rest[0] % 4 != 3 ? 2 : word_size_;
      instruction.bytes = rest.first(std::min(size > 0 ? size : step, rest.size()));
      const auto listed =
          listing_.find({std::string(section.name), instruction.address - section.address});
      if (listed != listing_.end()) {
        instruction.text = printable(listed->second.first);
        instruction.label = listed->second.second;
      } else if (size == 0) {
        instruction.text = ".word\t0x" + to_hex(std::vector<uint8_t>(instruction.bytes.rbegin(),
                                                                     instruction.bytes.rend()));
      }
    }
    return instructions;
  }

  std::vector<std::string> places_of(const std::vector<Instruction>& instructions) {
    if (!symbolizer_) return {};
    std::vector<uint64_t> addresses;
    addresses.reserve(instructions.size());
    for (const Instruction& instruction : instructions) addresses.push_back(instruction.address);
    std::vector<std::string> places;
    for (const symbols::Answer& answer : symbolizer_->lookup(addresses)) {
      const dwarf::Place place = answer.level(0).place;
      places.push_back(place.line == 0 ? ""
                                       : fmt::format("{}:{}", printable(place.file), place.line));
    }
    return places;
  }

  const elf::Image& file_;
  const DisassemblyOptions& options_;
  std::optional<symbols::Symbolizer> symbolizer_;
  std::optional<LlvmDecoder> llvm_;
  Listing listing_;
  size_t word_size_ = 4;
  const elf::Section* last_section_ = nullptr;
};

}  // namespace

std::string disassemble(const Contents& contents, std::vector<const Function*> functions,
                        const DisassemblyOptions& options, Warnings& warnings) {
  std::ranges::stable_sort(functions, {}, [](const Function* f) {
    return std::tuple(f->section, f->address, ~f->code.size());
  });
  Disassembler disassembler(contents, options, warnings);
  std::string text;
  const Function* last = nullptr;
  for (const Function* function : functions) {
    // A cubin's kernel encloses the functions that it calls.
    if (function->code.empty() || (last != nullptr && last->section == function->section &&
                                   function->address - last->address < last->code.size()))
      continue;
    text += disassembler.print(*(last = function));
  }
  return text;
}

std::optional<std::string> ask_hgobjdump(const Contents& contents,
                                         std::vector<std::string> options) {
  const std::string tool = contents.image.vendor == Vendor::thead ? find_program("hgobjdump") : "";
  if (tool.empty()) return std::nullopt;
  options.insert(options.begin(), tool);
  const std::string output = run_on_image(std::move(options), contents);
  std::string text;
  for (const std::string_view line : split_lines(output)) {
    if (line.find("file format ") == std::string_view::npos)
      text += printable_with_tabs(line) + '\n';
  }
  return text;
}

}  // namespace sonde::fatbin
