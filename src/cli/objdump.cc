#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/command.h"
#include "fatbin/analyze/analyses.h"
#include "fatbin/analyze/targets.h"
#include "fatbin/read/inputs.h"
#include "fatbin/write/listing.h"
#include "fatbin/write/text_sections.h"

namespace sonde::cli {
namespace {

using fatbin::Findings;

class Objdump : public Command {
 public:
  Objdump() {
    name = "objdump";
    summary = "List, measure, extract and disassemble the device code in a binary";
    operands_help =
        "PATH...  executables, libraries, objects, fat binaries or device ELF files; or static "
        "archives, wheels, tar and zip files or folders of them";
    version_names = "-V,--version";
    options = {
        {"-l,-lelf,--list-elf", &listing_.kernels, "", "List the ELF files and their kernels"},
        {"-lall,--list-all", &listing_.all_functions, "", "The same with every device function"},
        {"-b,-lbc,--list-bc", &listing_.bitcode, "", "List the bitcode files and their functions"},
        {"-lptx,--list-ptx", &listing_.ptx, "", "List the PTX files and their kernels"},
        {"-ltext,--list-text", &text_sections_, "",
         "List the functions' code sections, and nothing else"},
        {"-all,--all-fatbin", &all_fatbins_, "",
         "With -ltext: also fatbins that are not linked code"},
        {"-x,-xelf,--extract-elf", &extract_elf_, "N", "Save this ELF file; 0 or all saves all"},
        {"-xbc,--extract-bc", &extract_bitcode_, "N", "Save this bitcode file"},
        {"-xptx,--extract-ptx", &extract_ptx_, "N", "Save this PTX file"},
        {"-e,-elf,--dump-elf", &listing_.sections, "",
         "Show the sections, with code and metadata raw"},
        {"-a,-isa,-sass,--dump-isa,--dump-sass", &listing_.instructions, "", "Disassemble"},
        {"-ptx,--dump-ptx", &listing_.ptx_text, "", "Show the PTX"},
        {"-f,-func,-fun,--dump-function,--function", &functions_, "NAME[,NAME...]",
         "Disassemble these functions"},
        {"-findex,--function-index", &listing_.function_index, "N",
         "Disassemble the function with this index in the symbol table"},
        {"-n,-line,--line-numbers", &listing_.style.lines, "", "Disassemble, with source lines"},
        {"-i,-res-usage,--dump-resource-usage", &resources_, "NAME",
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
    choose_listing();
    check_usage();
    if (json_) out_.begin_object().key("images").begin_array();
    if (diff_) {
      compare_operands();
    } else {
      for (const std::string& path : operands) examine_path(path);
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
  bool summarizes() const { return !json_ && !analyses() && listing_.is_empty(); }

  static std::optional<size_t> parse_index(const std::string& text) {
    if (text.empty()) return std::nullopt;
    const std::optional<int64_t> index = text == "all" ? 0 : parse_integer(text);
    if (!index || *index < 0)
      throw UsageError(text + " is no file number; -lelf lists them, and 0 or all takes all");
    return *index;
  }

  // In cuobjdump, -res-usage and -symbols take no value, so what follows them may be an operand.
  // True if the option was given in that way.
  bool has_no_value(std::optional<std::string>& value) {
    if (!value) return false;
    const bool is_path = (operands.empty() || value->find_first_of("./") != std::string::npos) &&
                         (is_regular_file(*value) || is_directory(*value));
    if (is_path) operands.insert(operands.begin(), *value);
    if (!is_path && !value->empty()) return false;
    value = "all";
    return true;
  }

  void choose_listing() {
    for (const std::string& list : functions_)
      std::ranges::move(fatbin::split_names(list), std::back_inserter(listing_.functions));
    listing_.chosen_resources = has_no_value(resources_) && listing_.chooses_functions();
    listing_.resources = resources_.value_or("");
    listing_.instructions |=
        listing_.style.lines || (listing_.chooses_functions() && !listing_.chosen_resources);
    has_no_value(symbols_);
    listing_.symbols = parse_index(symbols_.value_or(""));
    listing_.extract_elf = parse_index(extract_elf_);
    listing_.extract_bitcode = parse_index(extract_bitcode_);
    listing_.extract_ptx = parse_index(extract_ptx_);
  }

  void check_usage() const {
    if (operands.empty() || (diff_ && operands.size() != 2))
      throw UsageError(diff_ ? "--diff needs two files" : "name a file");
    if (check_ && !spills_ && !diff_ && device_.empty())
      throw UsageError("--check needs --runs-on, --spills or --diff");
    if (diff_ && (sizes_ || spills_ || !device_.empty() || !listing_.is_empty()))
      throw UsageError("--diff stands alone");
    if (!device_.empty() && fatbin::normal_device(device_).empty())
      throw UsageError("--runs-on takes a device such as sm_90 or gfx90a");
    if (text_sections_ && (json_ || analyses()))
      throw UsageError("-ltext does not go with --json or an analysis");
    if (json_ && (listing_.extract_elf || listing_.extract_bitcode || listing_.extract_ptx))
      throw UsageError("--json extracts nothing");
  }

  // Of the binaries at `path` that have code for the chosen architecture. A named file is visited
  // even if it has no device code, and so is an empty stand-in for a folder or archive with none.
  void for_each_loaded(const std::string& path, const std::function<void(Loaded)>& visit) {
    const size_t known_errors = errors_.size();
    bool has_code = false;
    bool has_visited = false;
    const auto load = [&](fatbin::Binary binary) {
      Loaded loaded{std::move(binary)};
      for (const fatbin::Image& image : loaded.binary.images) {
        if (arch_.empty() || has_arch(image, arch_)) loaded.images.push_back(&image);
      }
      has_code |= !loaded.binary.images.empty();
      if (loaded.images.empty() && (has_code || loaded.binary.path != path))
        return note_errors(loaded.binary);
      if (json_ || analyses()) loaded.kernels = read_kernels(loaded.binary, loaded.images);
      has_visited = true;
      visit(std::move(loaded));
    };
    fatbin::for_each_binary(path, load, errors_);
    if (has_visited) return;
    if (has_code) errors_.push_back(fmt::format("{}: it has no code for {}", path, arch_));
    if (errors_.size() == known_errors)
      visit({{.path = path, .format = is_directory(path) ? "folder" : "archive"}});
  }

  void compare_operands() {
    std::array<std::vector<Loaded>, 2> sides;
    std::array<std::vector<fatbin::Kernel>, 2> kernels;
    for (size_t i = 0; i < sides.size(); ++i) {
      for_each_loaded(operands[i], [&](Loaded loaded) {
        std::ranges::copy(loaded.kernels, std::back_inserter(kernels[i]));
        sides[i].push_back(std::move(loaded));
      });
    }
    for (const Loaded& loaded : sides[0]) note_errors(loaded.binary);
    for (const Loaded& loaded : sides[1]) show(loaded, {});
    if (!sides[0].empty() && !sides[1].empty())
      show({{.path = operands[1]}}, {compare(kernels[0], kernels[1])});
  }

  void examine_path(const std::string& path) {
    bool has_listed = false;
    for_each_loaded(path, [&](Loaded loaded) {
      // cuobjdump's -ltext has no heading, since it takes only one file.
      const bool is_alone = operands.size() == 1 && loaded.binary.path == path;
      if (!json_ && !(text_sections_ && is_alone)) print_heading(loaded.binary);
      has_listed = !json_ && !text_sections_;
      if (has_listed && !summarizes() && is_alone && loaded.binary.images.empty())
        print_note(path + ": it has no device code");
      examine(loaded);
    });
    if (!has_listed) return;
    for (const std::string& what : listings_.take_missing())
      errors_.push_back(fmt::format("{}: it has no {}", path, what));
  }

  void print_heading(const fatbin::Binary& binary) {
    print_result(fmt::format("{}{}:\tfile format {}\n",
                             std::exchange(has_heading_, true) ? "\n" : "", printable(binary.path),
                             binary.format));
  }

  void examine(Loaded& loaded) {
    if (text_sections_) {
      print_text_sections(loaded.binary, loaded.images, all_fatbins_);
      return note_errors(loaded.binary);
    }
    std::vector<Findings> findings;
    if (sizes_) findings.push_back(measure_sizes(loaded.images, loaded.kernels));
    if (!device_.empty())
      findings.push_back(
          check_device(loaded.images, loaded.kernels, fatbin::normal_device(device_)));
    if (spills_) findings.push_back(find_spills(loaded.kernels));
    if (summarizes()) findings.push_back(fatbin::summarize(loaded.images));
    if (!json_) listings_.print(loaded.binary, loaded.images);
    show(loaded, findings);
  }

  void show(const Loaded& loaded, const std::vector<Findings>& all) {
    constexpr size_t kRows = 30;
    if (json_) write_images(loaded.binary, loaded.images, loaded.kernels, out_);
    for (const Findings& findings : all) {
      has_found_ |= findings.fails_check;
      if (!json_ && !findings.verdict.empty()) print_result(findings.verdict + '\n');
      for (const Table& table : findings.tables) {
        if (json_) keep_for_json(table, loaded.binary.path);
        if (!json_ && !table.rows.empty())
          print_result(
              '\n' + table.text(Style::for_stream(STDOUT_FILENO), everything_ ? SIZE_MAX : kRows));
      }
    }
    note_errors(loaded.binary);
  }

  // The rows of all files go into one table, and each says which file it is of.
  void keep_for_json(Table table, const std::string& path) {
    table.columns.emplace_back("file");
    for (std::vector<Cell>& row : table.rows) row.emplace_back(path);
    const auto kept = std::ranges::find(tables_, table.key, &Table::key);
    if (kept == tables_.end()) return tables_.push_back(std::move(table));
    std::ranges::move(table.rows, std::back_inserter(kept->rows));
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
  std::vector<std::string> functions_;
  std::optional<std::string> resources_;
  std::optional<std::string> symbols_;
  bool text_sections_ = false;
  bool all_fatbins_ = false;
  std::string arch_;
  std::string device_;
  bool sizes_ = false;
  bool spills_ = false;
  bool diff_ = false;
  bool check_ = false;
  bool everything_ = false;
  bool json_ = false;

  bool has_found_ = false;
  bool has_heading_ = false;
  JsonWriter out_{print_result};
  std::vector<Table> tables_;  // In JSON they follow the images.
  std::vector<std::string> errors_;
  Warnings warnings_;
  fatbin::Listings listings_{listing_, warnings_};
};

}  // namespace

Command& objdump_command() { return the<Objdump>(); }

}  // namespace sonde::cli
