#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/command.h"
#include "fatbin/analyses.h"
#include "fatbin/finder.h"
#include "fatbin/listing.h"
#include "fatbin/targets.h"

namespace sonde::cli {
namespace {

using fatbin::Findings;

class Objdump : public Command {
 public:
  Objdump() {
    name = "objdump";
    summary = "List, measure, extract and disassemble the device code in a binary";
    operands_help =
        "FILE...  executables, libraries, objects, archives, fat binaries or device ELF files";
    options = {
        {"-l,-lelf,--list-elf", &listing_.kernels, "", "List the ELF files and their kernels"},
        {"-lall,--list-all", &listing_.all_functions, "", "The same with every device function"},
        {"-b,-lbc,--list-bc", &listing_.bitcode, "", "List the bitcode files and their functions"},
        {"-lptx,--list-ptx", &listing_.ptx, "", "List the PTX files and their kernels"},
        {"-x,-xelf,--extract-elf", &extract_elf_, "N", "Save this ELF file; 0 or all saves all"},
        {"-xbc,--extract-bc", &extract_bitcode_, "N", "Save this bitcode file"},
        {"-xptx,--extract-ptx", &extract_ptx_, "N", "Save this PTX file"},
        {"-e,-elf,--dump-elf", &listing_.sections, "",
         "Show the sections, with code and metadata raw"},
        {"-a,-isa,-sass,--dump-isa,--dump-sass", &listing_.instructions, "", "Disassemble"},
        {"-ptx,--dump-ptx", &listing_.ptx_text, "", "Show the PTX"},
        {"-f,-func,-fun,--dump-function", &listing_.function, "NAME", "Disassemble this function"},
        {"-n,-line,--line-numbers", &listing_.style.lines, "", "Disassemble, with source lines"},
        {"-i,-res-usage,--dump-resource-usage", &listing_.resources, "NAME",
         "Registers and memory of this function, or of all"},
        {"-s,-symbols,--dump-elf-symbols", &symbols_, "N", "Show this ELF file's symbols"},
        {"-d,-demangle,--demangle", &listing_.style.demangle, "", "Demangle function names"},
        {"-arch,--gpu-architecture,--arch", &arch_, "ARCH", "Only images for this architecture"},
        {"--sizes", &sizes_, "", "Bytes by architecture, template and kernel, and duplicates"},
        {"--runs-on", &device_, "DEVICE", "Kernels that would fail on it, as sm_90 or gfx90a"},
        {"--spills", &spills_, "", "Kernels that spill registers"},
        {"--diff", &diff_, "", "Compare the kernels of two files: OLD NEW"},
        {"--check", &check_, "", "With the last three: exit with 3 if they find something"},
        {"--all", &everything_, "", "Show every row of the tables"},
        {"--json", &json_, "", "Print one JSON object"}};
  }

  int run() override {
    check_usage();
    if (json_) out_.begin_object().key("images").begin_array();
    if (diff_) {
      const Loaded before = load(operands[0]);
      const Loaded after = load(operands[1]);
      show(after, {compare(before.kernels, after.kernels)});
      note_errors(before.binary);
    }
    for (size_t i = 0; !diff_ && i < operands.size(); ++i) {
      try {
        examine(operands[i]);
      } catch (const Error& error) {
        errors_.emplace_back(error.what());
      }
    }
    return finish();
  }

 private:
  struct Loaded {
    fatbin::Binary binary;
    fatbin::Images images;
    std::vector<fatbin::Kernel> kernels;
  };

  bool analyses() const { return sizes_ || spills_ || diff_ || !device_.empty(); }

  static std::optional<size_t> parse_index(const std::string& text) {
    if (text.empty()) return std::nullopt;
    const std::optional<int64_t> index = text == "all" ? 0 : parse_integer(text);
    if (!index || *index < 0)
      throw UsageError(text + " is no file number; -lelf lists them, and 0 or all takes all");
    return *index;
  }

  void check_usage() {
    // In cuobjdump these two take no value.
    for (std::string* value : {&listing_.resources, &symbols_}) {
      if (operands.empty() && is_regular_file(*value))
        operands.push_back(std::exchange(*value, "all"));
    }
    listing_.instructions |= listing_.style.lines || !listing_.function.empty();
    listing_.symbols = parse_index(symbols_);
    listing_.extract_elf = parse_index(extract_elf_);
    listing_.extract_bitcode = parse_index(extract_bitcode_);
    listing_.extract_ptx = parse_index(extract_ptx_);
    if (operands.empty() || (diff_ && operands.size() != 2))
      throw UsageError(diff_ ? "--diff needs two files" : "name a file");
    if (check_ && !spills_ && !diff_ && device_.empty())
      throw UsageError("--check needs --runs-on, --spills or --diff");
    if (diff_ && (sizes_ || spills_ || !device_.empty() || !listing_.is_empty()))
      throw UsageError("--diff stands alone");
    if (!device_.empty() && fatbin::normal_device(device_).empty())
      throw UsageError("--runs-on takes a device such as sm_90 or gfx90a");
    if (json_ && analyses() && !diff_ && operands.size() > 1)
      throw UsageError("with --json, analyse one file at a time");
    if (json_ && (listing_.extract_elf || listing_.extract_bitcode || listing_.extract_ptx))
      throw UsageError("--json extracts nothing");
  }

  Loaded load(const std::string& path) const {
    Loaded loaded{fatbin::read_binary(path, map_file(path), true)};
    for (const fatbin::Image& image : loaded.binary.images) {
      if (arch_.empty() || has_arch(image, arch_)) loaded.images.push_back(&image);
    }
    if (loaded.images.empty() && !loaded.binary.images.empty())
      fail("{}: it has no code for {}", path, arch_);
    if (json_ || analyses()) loaded.kernels = read_kernels(loaded.binary, loaded.images);
    return loaded;
  }

  void examine(const std::string& path) {
    Loaded loaded = load(path);
    std::vector<Findings> findings;
    if (sizes_) findings.push_back(measure_sizes(loaded.images, loaded.kernels));
    if (!device_.empty())
      findings.push_back(
          check_device(loaded.images, loaded.kernels, fatbin::normal_device(device_)));
    if (spills_) findings.push_back(find_spills(loaded.kernels));
    if (!json_ && findings.empty() && listing_.is_empty())
      findings.push_back(fatbin::summarize(loaded.images));
    if (!json_) print_listing(loaded.binary, loaded.images, listing_, warnings_);
    show(loaded, findings);
  }

  void show(const Loaded& loaded, const std::vector<Findings>& all) {
    constexpr size_t kRows = 30;
    if (json_) write_images(loaded.binary, loaded.images, loaded.kernels, out_);
    for (const Findings& findings : all) {
      has_found_ |= findings.fails_check;
      if (!json_ && !findings.verdict.empty()) print_result(findings.verdict + '\n');
      for (const Table& table : findings.tables) {
        if (json_) tables_.push_back(table);
        if (!json_ && !table.rows.empty())
          print_result(
              '\n' + table.text(Style::for_stream(STDOUT_FILENO), everything_ ? SIZE_MAX : kRows));
      }
    }
    note_errors(loaded.binary);
  }

  void note_errors(const fatbin::Binary& binary) {
    for (const std::string& note : binary.notes) warnings_.add(note);
    errors_.insert(errors_.end(), binary.errors.begin(), binary.errors.end());
  }

  void finish_json() {
    for (const std::string& error : errors_) warnings_.add(error);
    out_.new_line().end_array();
    for (const Table& table : tables_) out_.new_line().key(table.key).value(table.json());
    out_.new_line().key("warnings").value(warnings_.list()).end_object().finish();
  }

  int finish() {
    if (json_) {
      finish_json();
    } else {
      print_warnings(warnings_.list());
    }
    for (const std::string& error : errors_) print_note(error);
    return !errors_.empty() ? kFailed : check_ && has_found_ ? kFound : kDone;
  }

  fatbin::ListingOptions listing_;
  std::string extract_elf_;
  std::string extract_bitcode_;
  std::string extract_ptx_;
  std::string symbols_;
  std::string arch_;
  std::string device_;
  bool sizes_ = false;
  bool spills_ = false;
  bool diff_ = false;
  bool check_ = false;
  bool everything_ = false;
  bool json_ = false;

  bool has_found_ = false;
  JsonWriter out_{print_result};
  std::vector<Table> tables_;  // In JSON they follow the images.
  std::vector<std::string> errors_;
  Warnings warnings_;
};

}  // namespace

Command& objdump_command() { return the<Objdump>(); }

}  // namespace sonde::cli
