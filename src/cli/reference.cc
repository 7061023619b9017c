#include "cli/reference.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\') {
      escaped += "\\e";
    } else if (letter == '\n') {
      escaped += "\n.br\n\\&";
    } else {
      escaped.append(letter == '-' ? "\\" : "") += letter;
    }
  }
  return escaped;
}

std::string page_head(const std::string& name, std::string_view summary, const std::string& usage) {
  return fmt::format(
      ".TH {0} 1 \"\" \"sonde {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}\n", name,
      SONDE_VERSION, roff(summary), roff(usage));
}

std::string option_names(const Command& command) {
  std::string names = "--help";
  for (const Option& option : command.options) names += ' ' + option.names;
  if (!command.version_option().empty()) names += ' ' + command.version_option();
  std::ranges::replace(names, ',', ' ');
  return names;
}

// The cases of a shell's `case`, which set `choices` from the words typed so far.
std::string completion_cases() {
  std::string cases;
  std::vector<std::string_view> first;
  std::vector<std::string_view> second;
  for (const Command* command : all_commands()) {
    const std::vector<std::string_view> words = split(command->name, ' ');
    if (std::ranges::count(first, words[0]) == 0) first.push_back(words[0]);
    if (words.size() > 1) second.push_back(words[1]);
    cases += fmt::format("    '{} '*) choices='{}' ;;\n", command->name, option_names(*command));
  }
  return fmt::format(
      "    ' '|'') choices='{}' is_command=1 ;;\n    'trace ') choices='{}' is_command=1 ;;\n"
      "    *' -- '*) ;;\n{}",
      fmt::join(first, " "), fmt::join(second, " "), cases);
}

}  // namespace

std::string page_name(const Command& command) {
  std::string name = "sonde-" + command.name;
  std::ranges::replace(name, ' ', '-');
  return name;
}

std::string overview_page() {
  std::string page = page_head("sonde", "tells you why a job crashed, hung or ran slowly",
                               "sonde COMMAND [OPTION...] [OPERAND...]") +
                     ".SH COMMANDS\n";
  for (const Command* command : all_commands())
    page += fmt::format(".TP\n.BR {} (1)\n{}\n", roff(page_name(*command)), roff(command->summary));
  return page + fmt::format(
                    ".SH EXIT STATUS\n{} done, {} failed, {} wrong usage, {} \\-\\-check found "
                    "something. A command that runs a job gives the job's status.\n"
                    ".SH SEE ALSO\nshare/doc/sonde, beside this program's bin folder\n",
                    +kDone, +kFailed, +kWrongUsage, +kFound);
}

std::string manual_page(const Command& command) {
  std::string page = page_head(page_name(command), command.summary,
                               "sonde " + command.name + " [OPTION...] [OPERAND...]");
  page += ".SH OPERANDS\n" + roff(command.operands_help) + "\n.SH OPTIONS\n";
  std::vector<Option> options = command.options;
  if (!command.version_option().empty())
    options.push_back({command.version_option(), {}, "", "Print the version"});
  for (const Option& option : options) {
    const std::string names = fmt::format("{}", fmt::join(split(option.names, ','), ", "));
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(names), roff(option.value_name),
                        roff(option.help));
  }
  return page + ".SH SEE ALSO\n.BR sonde (1)\n";
}

std::string bash_completion() {
  return R"(_sonde() {
  local typed=${COMP_WORDS[COMP_CWORD]} choices= is_command=
  case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
)" + completion_cases() +
         R"(  esac
  [[ $is_command || $typed == -* ]] || choices=
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$typed")
}
complete -o bashdefault -o default -F _sonde sonde
)";
}

std::string zsh_completion() {
  return R"(#compdef sonde
local choices= is_command=
case "${(j: :)words[2,CURRENT-1]} " in
)" + completion_cases() +
         R"(esac
if [[ -n $is_command || $PREFIX == -* ]]; then compadd -- ${=choices}; else _files; fi
)";
}

}  // namespace sonde::cli
