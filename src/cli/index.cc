#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "symbols/symbolizer.h"

namespace sonde::cli {
namespace {

class IndexFiles : public Command {
 public:
  IndexFiles() {
    name = "index";
    summary = "Precompute a binary's lookups, so that later ones take milliseconds";
    operands_help = "FILE...  binaries or debug files";
    search_.add_to(*this);
  }

  int run() override {
    if (operands.empty()) throw UsageError("name at least one file to index");
    const symbols::SearchPaths paths = search_.paths();
    int status = kDone;
    for (const std::string& file : operands) {
      Warnings warnings;
      try {
        print_result(printable(index(file, paths, warnings)) + "\n");
      } catch (const Error& error) {
        print_note(error.what());
        status = kFailed;
      }
      print_warnings(warnings.list());
    }
    return status;
  }

 private:
  static std::string index(const std::string& file, const symbols::SearchPaths& paths,
                           Warnings& warnings) {
    const elf::ImagePtr image = elf::Image::open(file);
    const std::string id = image->build_id();
    if (id.empty()) fail("{}: no build-id to key an index by; link with -Wl,--build-id", file);
    const std::string path = symbols::index_path(id);
    if (path.empty()) fail("there is no cache folder; set XDG_CACHE_HOME");
    symbols::Symbolizer symbolizer(image, id, paths, warnings, symbols::Symbolizer::Cache::ignore);
    std::optional<symbols::Index> cached = symbols::Index::from_cache(id);
    if (cached && cached->detail() > symbolizer.detail()) {
      return fmt::format("{}: kept {}, which holds more than this file does", file, path);
    }
    const std::string content = symbolizer.make_index();
    make_directories(directory_of(path));
    write_atomically(path, content);
    const bool has_lines = symbolizer.detail() == symbols::Detail::lines;
    return fmt::format("{}: wrote {} ({} KiB, {})", file, path, (content.size() + 1023) / 1024,
                       has_lines ? "functions and lines" : "functions only: no debug information");
  }

  SearchOptions search_;
};

}  // namespace

Command& index_command() { return the<IndexFiles>(); }

}  // namespace sonde::cli
