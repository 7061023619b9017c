#include "base/file.h"
#include "cli/reference.h"

namespace sonde::cli {
namespace {

class Manual : public Command {
 public:
  Manual() {
    name = "manual";
    summary = "Write the manual pages, and completion for bash and zsh";
    operands_help = "FOLDER  Such as ~/.local/share";
  }

  int run() override {
    if (operands.size() != 1) throw UsageError("name one folder");
    write("man/man1/sonde.1", overview_page());
    for (const Command* command : all_commands())
      write("man/man1/" + page_name(*command) + ".1", manual_page(*command));
    write("bash-completion/completions/sonde", bash_completion());
    write("zsh/vendor-completions/_sonde", zsh_completion());
    return kDone;
  }

 private:
  void write(const std::string& file, std::string_view content) const {
    const std::string path = join_path(operands[0], file);
    make_directories(directory_of(path));
    write_atomically(path, content);
  }
};

}  // namespace

Command& manual_command() { return the<Manual>(); }

}  // namespace sonde::cli
