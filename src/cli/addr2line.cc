#include <unistd.h>

#include <cerrno>

#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "symbols/addr2line_format.h"
#include "symbols/symbolizer.h"

namespace sonde::cli {
namespace {

class Addr2line : public Command {
 public:
  Addr2line() {
    name = "addr2line";
    summary = "Turn addresses into functions and lines, as GNU addr2line does";
    operands_help = "[ADDRESS...]  link-time addresses in hex; without any, stdin is read";
    version_names = "-v,-V,--version";
    options = {
        {"-e,--exe", &file_, "FILE", "The binary or debug file (default: a.out)"},
        {"-a,--addresses", &format_.addresses, "", "Show each address"},
        {"-f,--functions", &format_.functions, "", "Show function names"},
        {"-i,--inlines", &format_.inlines, "", "Show the calls that were inlined"},
        {"-C,--demangle", &format_.demangle, "", "Demangle function names"},
        {"-p,--pretty-print", &format_.pretty, "", "Show each location on one line"},
        {"-s,--basenames", &format_.base_names, "", "Leave out directories"},
        {"-j,--section", &section_, "NAME", "Addresses are offsets into this section"},
    };
    search_.add_to(*this);
  }

  int run() override {
    const elf::ImagePtr image = elf::Image::open(file_);
    format_.address_digits = image->is_64_bit() ? 16 : 8;
    if (!section_.empty()) format_.section_start = start_of_section(*image);
    symbolizer_.emplace(image, "", search_.paths(), warnings_);
    if (operands.empty()) {
      answer_stdin();
    } else {
      answer({operands.begin(), operands.end()});
    }
    return kDone;
  }

 private:
  uint64_t start_of_section(const elf::Image& image) const {
    for (const elf::Section& section : image.sections()) {
      if (section.name == section_) return section.address;
    }
    fail("{}: no section named {}", file_, section_);
  }

  // Answers whatever has arrived: a lone line at once, and a file in large parallel batches.
  void answer_stdin() {
    constexpr size_t kBatchBytes = size_t{1} << 18;
    std::string input(kBatchBytes, '\0');
    size_t held = 0;
    for (ssize_t count = 1; count != 0;) {
      count = read(STDIN_FILENO, &input[held], input.size() - held);
      if (count < 0 && errno != EINTR) fail_errno("standard input", "read");
      held += std::max<ssize_t>(count, 0);
      const std::string_view text(input.data(), held);
      const size_t whole = count == 0 ? held : text.rfind('\n') + 1;
      if (whole == 0 && held == input.size()) fail("standard input: a line of over 256 KiB");
      answer(split_lines(text.substr(0, whole)));
      held -= whole;
      std::memmove(input.data(), input.data() + whole, held);
    }
  }

  // As in GNU's tool, a line that is no address is answered as address 0, so that a program
  // which sends one as a marker stays in step.
  void answer(const std::vector<std::string_view>& lines) {
    std::vector<uint64_t> addresses;
    addresses.reserve(lines.size());
    for (std::string_view line : lines) {
      addresses.push_back(format_.section_start + parse_hex(take_word(line)).value_or(0));
    }
    if (!lines.empty()) print_result(format_.print(addresses, symbolizer_->lookup(addresses)));
    const std::vector<std::string> all = warnings_.list();
    for (; warnings_shown_ < all.size(); ++warnings_shown_) print_warning(all[warnings_shown_]);
  }

  std::string file_ = "a.out";
  std::string section_;
  symbols::Addr2lineFormat format_;
  SearchOptions search_;
  Warnings warnings_;
  size_t warnings_shown_ = 0;
  std::optional<symbols::Symbolizer> symbolizer_;
};

}  // namespace

Command& addr2line_command() { return the<Addr2line>(); }

}  // namespace sonde::cli
