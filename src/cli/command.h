// A command declares its flags here; only main.cc sees the parser, whose header is heavy.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace sonde::symbols {
struct SearchPaths;
}

namespace sonde::job {
enum class Language : uint8_t;
}

namespace sonde::cli {

enum ExitStatus : uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kFound = 3 };

struct Option {
  std::string names;  // As "-o,--output". A vendor's "-long" stands for the first "--long".
  // A bool is a flag. A list takes one value each time its option is given. An optional
  // string may be given without a value, and is then empty.
  std::variant<bool*, std::string*, std::optional<double>*, std::optional<int64_t>*,
               std::vector<std::string>*, std::optional<std::string>*>
      target;
  std::string value_name;
  std::string help;
};

class Command {
 public:
  virtual ~Command() = default;

  // Returns the exit status. Error and UsageError may be thrown instead.
  virtual int run() = 0;

  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::string operands_help;
  std::vector<std::string> operands;
  // The operands are another program's command line: flags among them are its own.
  bool wraps_program = false;
  // What follows "--" is `program`, and no operand.
  bool takes_program = false;
  std::vector<std::string> program;
  // Options that it does not know are operands, for the program that it starts.
  bool passes_options_on = false;
  // With the spellings of the tool that the command replaces.
  std::string version_names = "--version";

  // Empty if the command, or the program that it starts, answers --version itself.
  std::string version_option() const;
};

// --symbol_path and --sysroot, for every command that resolves addresses.
class SearchOptions {
 public:
  void add_to(Command& command);
  // Throws Error if they name no readable folder.
  symbols::SearchPaths paths() const;
  const std::string& sysroot() const { return sysroot_; }

 private:
  std::vector<std::string> lists_;
  std::string sysroot_;
};

// --lang, for every command that gives a verdict.
class LanguageOption {
 public:
  void add_to(Command& command);
  // The locale's, unless the option is given. Throws UsageError.
  job::Language chosen() const;

 private:
  std::string name_;
};

// Throws UsageError unless the option is absent or a positive, finite time.
void check_seconds(const char* option, std::optional<double> seconds);

// The one instance of a command. It is never destroyed: freeing large tables only delays the exit.
template <typename Kind>
Command& the() {
  static Kind* const command = new Kind;
  return *command;
}

// In the order of the help text.
std::vector<Command*> all_commands();

Command& addr2line_command();
Command& analyze_command();
Command& collect_command();
Command& comm_command();
Command& status_command();
Command& doctor_command();
Command& explain_command();
Command& gdb_command();
Command& index_command();
Command& logs_command();
Command& manual_command();
Command& objdump_command();
Command& profile_command();
Command& report_command();
Command& run_command();
Command& smi_command();
Command& stacks_command();
Command& topo_command();
Command& trace_detail_command();
Command& trace_dump_command();
Command& trace_query_command();
Command& trace_record_command();
Command& trace_summary_command();
Command& view_command();

}  // namespace sonde::cli
