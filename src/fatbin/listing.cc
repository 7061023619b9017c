#include "fatbin/listing.h"

#include <algorithm>
#include <atomic>

#include "base/terminal.h"
#include "base/text.h"
#include "fatbin/device_elf.h"
#include "symbols/demangle.h"

namespace sonde::fatbin {
namespace {

bool is_chosen(std::optional<size_t> choice, const Image& image) {
  return choice && (*choice == 0 || *choice == image.index);
}

const char* label_of(Kind kind) {
  return kind == Kind::elf ? "ELF" : kind == Kind::ptx ? "PTX" : "BC";
}

std::string hex_dump(const elf::Section& section, Bytes content) {
  std::string text = fmt::format("\nContents of section {}:\n", printable(section.name));
  for (size_t at = 0; at < content.size(); at += 4) {
    if (at % 16 == 0) text += fmt::format(" {:04x}", at);
    text += ' ' + to_hex(content.subspan(at, std::min<size_t>(4, content.size() - at)));
    if (at % 16 == 12 || at + 4 >= content.size()) text += '\n';
  }
  return text;
}

std::string sections_text(const elf::Image& file) {
  std::string text = "\nSections:\nIdx Size     Type     Name\n";
  for (const elf::Section& s : file.sections())
    text += fmt::format("{:3} {:08x} {:08x} {}\n", s.index, s.size, s.type, printable(s.name));
  for (const elf::Section& section : file.sections()) {
    const bool is_ascends = section.name.starts_with(".ascend.meta");
    if (!section.is_code() && !is_ascends && !section.name.starts_with(".hg_info") &&
        !section.name.starts_with(".nv.info"))
      continue;
    text += hex_dump(section, file.stored(section).bytes);
    if (!is_ascends) continue;
    for (const auto& [name, value] : ascend_records(section.name, file.stored(section).bytes))
      text += fmt::format("{}:{}\n", name, value);
  }
  return text;
}

std::string symbols_text(const elf::Image& file) {
  std::string text = "SYMBOL TABLE:\n";
  for (const elf::Symbol& symbol : symbols_of(file)) {
    if (symbol.name.empty() || symbol.type == STT_SECTION || symbol.type == STT_FILE) continue;
    const elf::Section& section = file.sections()[symbol.section];
    text +=
        fmt::format("{:016x} {}{}    {} {:<6} {:08x} {}\n",
                    symbol.address - (file.is_unlinked() ? section.address : 0),
                    symbol.binding == STB_LOCAL ? 'l' : 'g', symbol.binding == STB_WEAK ? 'w' : ' ',
                    symbol.type == STT_FUNC     ? 'F'
                    : symbol.type == STT_OBJECT ? 'O'
                                                : ' ',
                    symbol.section == 0 ? "*UND*" : printable(section.name), symbol.size,
                    printable(symbol.name));
  }
  return text;
}

std::string usage_text(const Contents& contents, const Function& function) {
  std::string text = "RESOURCE INFO:\nSHADER API KERNEL RESOURCE:\n";
  const auto add = [&](const char* name, std::optional<int64_t> value) {
    if (value) text += fmt::format("{}:{}\n", name, *value);
  };
  text += fmt::format("arch:{}\n", printable(contents.image.arch));
  add("vreg_number", function.registers);
  add("sreg_number", function.scalar_registers);
  add("shared_memory_size", function.shared_bytes);
  add("spills", function.spills);
  for (const auto& [name, value] : function.details) text += fmt::format("{}:{}\n", name, value);
  text += function.stack_bytes ? fmt::format("\nSTACK SIZE:{}\n", *function.stack_bytes)
                               : "\nSTACK SIZE:unknown\n";
  if (!function.arguments.empty()) text += "\nARGUMENT:\n";
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    const auto& [offset, size, kind] = function.arguments[i];
    text += fmt::format("ARG{} OFFSET:{:#x}\tSIZE:{}{}\n", i, offset, size,
                        kind.empty() ? "" : "\tKIND:" + printable(kind));
  }
  return text;
}

class Lister {
 public:
  Lister(Binary& binary, const ListingOptions& options, Warnings& warnings)
      : binary_(binary), options_(options), warnings_(warnings) {}

  bool wants(const Image& image) const {
    const ListingOptions& o = options_;
    if (image.kind == Kind::ptx) return o.ptx || o.ptx_text;
    if (image.kind == Kind::bitcode) return o.bitcode;
    return image.kind == Kind::elf &&
           (o.kernels || o.all_functions || o.sections || o.instructions || !o.resources.empty() ||
            is_chosen(o.symbols, image));
  }

  std::string heading(const Image& image, bool is_tight = false) const {
    return binary_.is_bare ? ""
                           : fmt::format("{}{} FILE {}:\n", is_tight ? "" : "\n",
                                         label_of(image.kind), image.index);
  }

  std::string text_of(const Contents& contents) {
    if (!contents.elf)
      return heading(contents.image) + (options_.ptx_text && contents.image.kind == Kind::ptx
                                            ? ptx_text(contents)
                                            : function_list(contents, true));
    const bool is_listed = options_.kernels || options_.all_functions;
    std::string text = is_listed ? function_list(contents, options_.all_functions) : "";
    if (options_.sections) text += sections_text(*contents.elf);
    if (!options_.resources.empty()) text += resources(contents);
    if (options_.instructions) text += instructions(contents);
    const bool is_tight = text.empty() && !is_listed;
    if (is_chosen(options_.symbols, contents.image)) text += symbols_text(*contents.elf);
    return text.empty() && !is_listed ? text : heading(contents.image, is_tight) + text;
  }

  // The name comes from the user's own file and a number, never from the file's content.
  void extract(const Images& images, Kind kind, std::optional<size_t> choice) {
    for (const Image* image : images) {
      if (image->kind != kind || !is_chosen(choice, *image)) continue;
      const std::string name =
          fmt::format("{}_{}_File_{}", base_name(binary_.path), label_of(kind), image->index);
      try {
        write_atomically(name, as_text(binary_.load(*image).bytes));
        print_result(fmt::format("{}Extract File: {}\n", heading(*image), printable(name)));
      } catch (const Error& error) {
        binary_.errors.emplace_back(error.what());
      }
    }
    check_choice(images, kind, choice);
  }

  void check_choice(const Images& images, Kind kind, std::optional<size_t> choice) {
    if (!choice || std::ranges::any_of(images, [&](const Image* image) {
          return image->kind == kind && is_chosen(choice, *image);
        }))
      return;
    binary_.errors.push_back(fmt::format("{}: it has no {} file{}", binary_.path, label_of(kind),
                                         *choice == 0 ? "" : fmt::format(" {}", *choice)));
  }

  void check_names() {
    for (const auto& [name, is_found] : {std::pair(options_.function, has_function_.load()),
                                         {options_.resources, has_resources_.load()}}) {
      if (!name.empty() && name != "all" && !is_found)
        binary_.errors.push_back(fmt::format("{}: it has no function {}", binary_.path, name));
    }
  }

 private:
  std::string name_text(const Function& function) const {
    return printable(options_.style.demangle ? symbols::demangle(function.name) : function.name);
  }

  static std::string ptx_text(const Contents& contents) {
    std::string text;
    for (const std::string_view line : split_lines(as_text(contents.bytes.bytes)))
      text += printable_with_tabs(line) + '\n';
    return text;
  }

  std::string function_list(const Contents& contents, bool all) const {
    std::string text;
    size_t number = 0;
    for (const Function& function : contents.functions) {
      if (all || function.is_kernel)
        text += fmt::format("Func {}: {}\n", ++number, name_text(function));
    }
    return text;
  }

  std::string resources(const Contents& contents) {
    std::string text;
    size_t number = 0;
    for (const Function& function : contents.functions) {
      if (function.is_kernel) ++number;
      if (options_.resources == "all" ? !function.is_kernel
                                      : !has_name(function, options_.resources))
        continue;
      has_resources_ = true;
      if (options_.resources != function.name)
        text += fmt::format("\nFunc {}: {}", number, name_text(function));
      text += contents.image.vendor == Vendor::thead ? thead_usage(contents, function)
                                                     : '\n' + usage_text(contents, function);
    }
    return text;
  }

  std::string thead_usage(const Contents& contents, const Function& function) {
    if (auto text = ask_hgobjdump(contents, {"-res-usage=" + function.name}))
      return std::move(*text);
    warnings_.add(
        "the encoding of .hg_info is not public, so it is shown raw; install hgobjdump, from "
        "T-Head's PPU SDK");
    const elf::Section* section = contents.elf->find_section(".hg_info." + function.name);
    return section != nullptr ? hex_dump(*section, contents.elf->stored(*section).bytes) : "\n";
  }

  std::string instructions(const Contents& contents) {
    std::vector<const Function*> chosen;
    for (const Function& function : contents.functions) {
      if (options_.function.empty() || options_.function == "all" ||
          has_name(function, options_.function))
        chosen.push_back(&function);
    }
    if (chosen.empty()) return {};
    has_function_ = true;
    std::string text;
    const bool is_whole = chosen.size() == contents.functions.size();
    for (const Function* function : std::span(chosen).first(is_whole ? 1 : chosen.size())) {
      std::vector<std::string> options = {is_whole ? "-isa" : "-func=" + function->name};
      if (options_.style.lines) options.emplace_back("-line");
      const std::optional<std::string> part = ask_hgobjdump(contents, options);
      if (!part) return disassemble(contents, chosen, options_.style, warnings_);
      text += *part;
    }
    return text;
  }

  Binary& binary_;
  const ListingOptions& options_;
  Warnings& warnings_;
  std::atomic<bool> has_function_ = false;
  std::atomic<bool> has_resources_ = false;
};

}  // namespace

bool ListingOptions::is_empty() const {
  return !(kernels || all_functions || bitcode || ptx || ptx_text || sections || instructions ||
           !resources.empty() || symbols || extract_elf || extract_bitcode || extract_ptx);
}

void print_listing(Binary& binary, const Images& images, const ListingOptions& options,
                   Warnings& warnings) {
  print_result(fmt::format("{}:\tfile format {}\n", printable(binary.path), binary.format));
  Lister lister(binary, options, warnings);
  Images wanted = images;
  std::erase_if(wanted, [&](const Image* image) { return !lister.wants(*image); });
  for_each_image(
      binary, wanted, [&](const Contents& contents) { return lister.text_of(contents); },
      print_result);
  lister.check_names();
  lister.check_choice(images, Kind::elf, options.symbols);
  lister.extract(images, Kind::elf, options.extract_elf);
  lister.extract(images, Kind::bitcode, options.extract_bitcode);
  lister.extract(images, Kind::ptx, options.extract_ptx);
}

}  // namespace sonde::fatbin
