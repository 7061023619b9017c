#include "symbols/addr2line_format.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace sonde::symbols {
namespace {

class Printer {
 public:
  explicit Printer(const Addr2lineFormat& format) : format_(format) {}

  void add(uint64_t address, const Answer& answer) {
    if (format_.addresses) {
      fmt::format_to(std::back_inserter(out), "0x{:0{}x}{}", address - format_.section_start,
                     format_.address_digits, format_.pretty ? ": " : "\n");
    }
    if (answer.chain.empty() && answer.symbol.empty()) {
      if (format_.functions) out += format_.pretty ? "?? " : "??\n";
      out += "??:0\n";
      return;
    }
    for (size_t i = 0; i < (format_.inlines ? answer.depth() : 1); ++i) {
      if (i > 0 && format_.pretty) out += " (inlined by) ";
      if (format_.functions) add_function(answer.linker_name(i));
      add_place(answer.level(i).place);
    }
  }

  std::string out;

 private:
  void add_function(std::string_view name) {
    std::string& shown = names_[name.data()];
    if (shown.empty()) shown = printable(format_.demangle ? demangle(name) : name);
    out += shown.empty() ? "??" : shown;
    out += format_.pretty ? " at " : "\n";
  }

  void add_place(const dwarf::Place& place) {
    const std::string_view file = format_.base_names ? base_name(place.file) : place.file;
    out += file.empty() ? "??" : printable(file);
    out += ':';
    out += place.line == 0 ? "?" : fmt::format_int(place.line).c_str();
    if (place.line != 0 && place.discriminator != 0) {
      fmt::format_to(std::back_inserter(out), " (discriminator {})", place.discriminator);
    }
    out += '\n';
  }

  const Addr2lineFormat& format_;
  std::unordered_map<const char*, std::string> names_;
};

}  // namespace

std::string Addr2lineFormat::print(std::span<const uint64_t> asked,
                                   std::span<const Answer> answers) const {
  constexpr size_t kSlice = 4096;
  std::vector<std::string> parts(asked.size() / kSlice + 1);
  parallel_slices(asked.size(), kSlice, [&](size_t first, size_t last) {
    Printer printer(*this);
    for (size_t i = first; i < last; ++i) printer.add(asked[i], answers[i]);
    parts[first / kSlice] = std::move(printer.out);
  });
  std::string text;
  for (const std::string& part : parts) text += part;
  return text;
}

}  // namespace sonde::symbols
