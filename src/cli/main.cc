#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"

namespace sonde::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kVersionLine = "sonde " SONDE_VERSION "\n";

// Of the commands that start with `group`.
std::string overview(const std::string& group = "") {
  std::string text =
      "sonde tells you why a job crashed, hung or ran slowly.\n\n"
      "Usage: sonde COMMAND [--help]\n       sonde --version\n\n";
  for (const Command* command : all_commands()) {
    if (command->name.starts_with(group))
      text += fmt::format("  {:<15}{}\n", command->name, command->summary);
  }
  return text;
}

bool is_vendors(std::string_view name) { return name.size() > 2 && name[1] != '-'; }

// The parser knows neither "-long" nor "-x=value".
std::string respell(const Command& command, const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  for (const Option& option : command.options) {
    const std::vector<std::string_view> names = split(option.names, ',');
    const auto full =
        std::ranges::find_if(names, [](std::string_view n) { return n.starts_with("--"); });
    if (full == names.end() || command.wraps_program || std::ranges::count(names, name) == 0)
      continue;
    return std::string(*full) + word.substr(name.size());
  }
  return word;
}

// The parser would give "--output=" the next word, as when a shell's variable is not set.
void split_empty_values(const Command& command, Words& words) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    if (command.wraps_program && !words[i].starts_with('-')) return;
    const std::string name = words[i].substr(0, words[i].find('='));
    const auto option = std::ranges::find_if(command.options, [&](const Option& one) {
      return std::ranges::count(split(one.names, ','), name) > 0;
    });
    if (option == command.options.end() || std::holds_alternative<bool*>(option->target)) continue;
    if (words[i] == name + '=') {
      words[i] = name;
      words.emplace(words.begin() + static_cast<ptrdiff_t>(i) + 1);
    }
    if (words[i] == name && i + 1 < words.size() && !words[i + 1].starts_with('-')) ++i;
  }
}

void declare(CLI::App& parser, const Option& option) {
  std::string names;
  std::string help = option.help;
  for (const std::string_view name : split(option.names, ',')) {
    if (is_vendors(name)) help += fmt::format(" [{}]", name);
    if (!is_vendors(name)) names.append(names.empty() ? "" : ",").append(name);
  }
  std::visit(
      [&]<typename T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          parser.add_flag(names, *target, help);
        } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
          const auto take = [target](const Words& values) {
            *target = values.empty() ? "" : values[0];
            return true;
          };
          parser.add_option(names, take, help)->type_name(option.value_name)->expected(0, 1);
        } else {
          parser.add_option(names, *target, help)
              ->type_name(option.value_name)
              ->allow_extra_args(false);
        }
      },
      option.target);
}

// Leaves only the command's own options in `words`. Nothing after GDB's --args is one.
Words take_foreign(const Command& command, Words& words) {
  Words own;
  Words foreign;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_over =
        std::ranges::count(foreign, "--args") + std::ranges::count(foreign, "-args") > 0;
    const bool is_own = !is_over && std::ranges::count(command.options, name, &Option::names) > 0;
    (is_own || (!is_over && *word == "--help") ? own : foreign).push_back(*word);
    if (is_own && name == *word && word + 1 != words.end()) own.push_back(*++word);
  }
  words = std::move(own);
  return foreign;
}

// False if help or the version was asked for and shown. Operands are collected here because the
// parser would take one such as "[a,b]" for a list.
bool parse(Command& command, Words words) {
  const Words foreign = command.passes_options_on ? take_foreign(command, words) : Words();
  CLI::App parser(command.summary, "sonde " + command.name);
  parser.allow_extras()->prefix_command(command.wraps_program);
  parser.footer("Operands:\n  " + command.operands_help);
  for (const Option& option : command.options) declare(parser, option);
  if (const std::string names = command.version_option(); !names.empty())
    parser.set_version_flag(names, kVersionLine, "Print the version");
  split_empty_values(command, words);
  auto mark = std::ranges::find(words, "--");
  Words reversed(std::make_reverse_iterator(mark), words.rend());
  for (std::string& word : reversed) word = respell(command, word);
  try {
    parser.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    print_result(parser.help());
    return false;
  } catch (const CLI::CallForVersion&) {
    print_result(kVersionLine);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  command.operands = parser.remaining();
  for (const std::string& word : command.operands) {
    if (word.starts_with('-') && word != "-") throw UsageError("unknown option " + word);
    if (command.wraps_program) break;
  }
  const bool mark_is_the_programs = command.wraps_program && !command.operands.empty();
  if (mark != words.end() && !mark_is_the_programs) ++mark;
  Words& rest = command.takes_program ? command.program : command.operands;
  rest.insert(rest.end(), mark, words.end());
  rest.insert(rest.end(), foreign.begin(), foreign.end());
  return true;
}

[[noreturn]] void refuse(const std::string& name) {
  std::string guesses;
  for (const Command* command : all_commands()) {
    if (name.size() > 2 && command->name.find(name) != std::string::npos)
      guesses += (guesses.empty() ? "; try sonde " : " or sonde ") + command->name;
  }
  throw UsageError("unknown command " + name + guesses);
}

int dispatch(Words words) {
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty()) {
    write_all(STDERR_FILENO, overview());
    return kWrongUsage;
  }
  if (words[0] == "--help" || words[0] == "-h") {
    print_result(overview());
    return kDone;
  }
  const bool is_group = words[0] == "trace";
  if (words[0] == "--version" || (is_group && words.size() > 1 && words[1] == "--version")) {
    print_result(kVersionLine);
    return kDone;
  }
  if (is_group && (words.size() == 1 || words[1] == "--help" || words[1] == "-h")) {
    print_result(overview(words[0]));
    return words.size() == 1 ? kWrongUsage : kDone;
  }
  const std::string name = is_group ? words[0] + ' ' + words[1] : words[0];
  for (Command* command : all_commands()) {
    if (command->name != name) continue;
    return parse(*command, {words.begin() + (is_group ? 2 : 1), words.end()}) ? command->run()
                                                                              : kDone;
  }
  refuse(name);
}

}  // namespace
}  // namespace sonde::cli

int main(int argc, char** argv) {
  using namespace sonde;
  try {
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const UsageError& error) {
    print_note(std::string(error.what()) + " (see --help)");
    return cli::kWrongUsage;
  } catch (const std::exception& error) {
    print_note(error.what());
    return cli::kFailed;
  }
}
