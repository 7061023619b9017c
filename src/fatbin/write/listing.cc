#include "fatbin/write/listing.h"

#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "fatbin/read/device_elf.h"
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

std::string file_label(Kind kind, size_t choice) {
  return fmt::format("{} file{}", label_of(kind), choice == 0 ? "" : fmt::format(" {}", choice));
}

std::string function_label(std::string_view name) { return fmt::format("function {}", name); }
std::string index_label(int64_t index) { return fmt::format("function with index {}", index); }

// It follows the functions, so that the lines before it are as hgobjdump has them. T-Head's targets
// are not decoded.
std::string arch_line(const Image& image) {
  if (image.arch.empty() || image.vendor == Vendor::thead) return {};
  return fmt::format("Arch: {}{}\n", printable(image.arch),
                     image.is_relocatable() ? " (relocatable)" : "");
}

}  // namespace

class Listings::Lister {
 public:
  Lister(Listings& all, Binary& binary)
      : all_(all), binary_(binary), options_(all.options_), warnings_(all.warnings_) {}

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

  void extract(const Images& images, Kind kind, std::optional<size_t> choice) {
    for (const Image* image : images) {
      if (image->kind != kind || !is_chosen(choice, *image)) continue;
      const std::string name =
          fmt::format("{}_{}_File_{}", output_stem(), label_of(kind), image->index);
      try {
        write_atomically(name, as_text(binary_.load(*image).bytes));
        print_result(fmt::format("{}Extract File: {}\n", heading(*image), printable(name)));
      } catch (const Error& error) {
        binary_.errors.emplace_back(error.what());
      }
    }
    note_choice(images, kind, choice);
  }

  void note_choice(const Images& images, Kind kind, std::optional<size_t> choice) {
    const auto is_it = [&](const Image* image) {
      return image->kind == kind && is_chosen(choice, *image);
    };
    if (choice && std::ranges::any_of(images, is_it)) all_.note_found(file_label(kind, *choice));
  }

 private:
  // Without folders, which an archive's member could name freely. Files of one name are numbered.
  std::string output_stem() {
    const std::string name(base_name(binary_.path));
    std::vector<std::string>& paths = all_.paths_by_name_[name];
    const auto earlier = std::ranges::find(paths, binary_.path) - paths.begin();
    if (earlier == std::ssize(paths)) paths.push_back(binary_.path);
    return earlier == 0 ? name : fmt::format("{}~{}", name, earlier + 1);
  }

  bool matches(const Function& function, const std::string& name) {
    if (!has_name(function, name)) return false;
    all_.note_found(function_label(name));
    return true;
  }

  bool is_asked_for(const Function& function) {
    bool is_asked = options_.function_index && options_.function_index == function.symbol;
    if (is_asked) all_.note_found(index_label(*options_.function_index));
    for (const std::string& name : options_.functions)
      is_asked |= name == "all" || matches(function, name);
    return is_asked;
  }

  bool shows_resources(const Function& function) {
    if (options_.chosen_resources) return is_asked_for(function);
    return options_.resources == "all" || matches(function, options_.resources);
  }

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
    return text + arch_line(contents.image);
  }

  std::string resources(const Contents& contents) {
    std::string text;
    size_t number = 0;
    for (const Function& function : contents.functions) {
      if (function.is_kernel) ++number;
      if (!shows_resources(function)) continue;
      if (options_.resources != function.name)
        text += fmt::format("\nFunc{}: {}", function.is_kernel ? fmt::format(" {}", number) : "",
                            name_text(function));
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
      if (!options_.chooses_functions() || is_asked_for(function)) chosen.push_back(&function);
    }
    if (chosen.empty()) return {};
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

  Listings& all_;
  Binary& binary_;
  const ListingOptions& options_;
  Warnings& warnings_;
};

bool ListingOptions::is_empty() const {
  return !(kernels || all_functions || bitcode || ptx || ptx_text || sections || instructions ||
           !resources.empty() || symbols || extract_elf || extract_bitcode || extract_ptx);
}

void Listings::print(Binary& binary, const Images& images) {
  Lister lister(*this, binary);
  Images wanted = images;
  std::erase_if(wanted, [&](const Image* image) { return !lister.wants(*image); });
  for_each_image(
      binary, wanted, [&](const Contents& contents) { return lister.text_of(contents); },
      print_result);
  lister.note_choice(images, Kind::elf, options_.symbols);
  lister.extract(images, Kind::elf, options_.extract_elf);
  lister.extract(images, Kind::bitcode, options_.extract_bitcode);
  lister.extract(images, Kind::ptx, options_.extract_ptx);
}

void Listings::note_found(std::string what) {
  const std::lock_guard lock(mutex_);
  found_.insert(std::move(what));
}

std::vector<std::string> Listings::take_missing() {
  std::vector<std::string> asked;
  std::vector<std::string> names = options_.functions;
  names.push_back(options_.resources);
  for (const std::string& name : names) {
    if (!name.empty() && name != "all") asked.push_back(function_label(name));
  }
  if (options_.function_index) asked.push_back(index_label(*options_.function_index));
  for (const auto& [kind, choice] : {std::pair(Kind::elf, options_.symbols),
                                     {Kind::elf, options_.extract_elf},
                                     {Kind::bitcode, options_.extract_bitcode},
                                     {Kind::ptx, options_.extract_ptx}}) {
    if (choice) asked.push_back(file_label(kind, *choice));
  }
  std::erase_if(asked, [&](const std::string& what) { return found_.contains(what); });
  found_.clear();
  return asked;
}

}  // namespace sonde::fatbin
