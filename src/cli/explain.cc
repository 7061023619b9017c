#include "base/error.h"
#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/command.h"
#include "logs/rules/rules.h"

namespace sonde::cli {
namespace {

class Explain : public Command {
 public:
  Explain() {
    name = "explain";
    summary = "Say what an error code means, and what to do";
    operands_help = "CODE  a number or a name, as 507015, EZ1001, cudaErrorAssert or xid 79";
    options = {{"--json", &json_, "", "Print one JSON object"},
               {"--rules", &rules_, "FILE", "More rules"}};
  }

  int run() override {
    if (operands.empty()) throw UsageError("name a code");
    std::string code = operands[0];
    for (size_t i = 1; i < operands.size(); ++i) code += ' ' + operands[i];
    Warnings warnings;
    const logs::Rules rules(rules_, warnings);
    if (!json_) print_warnings(warnings.list());
    Table table{"", "", {"code", "name", "family", "category", "meaning", "advice"}};
    std::string text;
    for (const logs::Match& match : rules.explain(code)) {
      const logs::Rule* rule = match.rule;
      const std::string& spelled = match.code;
      const bool is_family = rule->code.ends_with('x') || rule->code.starts_with("Ex");
      table.rows.push_back({is_family ? spelled : rule->code, rule->name,
                            is_family ? rule->code : "", rule->category, rule->meaning,
                            rules.advice_for(*rule)});
      const std::string title = is_family ? fmt::format("{}, of the family {}", spelled, rule->code)
                                          : rule->code + ' ' + rule->name;
      text += fmt::format("{} ({})\n  {}.\n  Next: {}\n", printable(trim(title)), rule->category,
                          printable(rule->meaning), printable(rules.advice_for(*rule)));
    }
    if (text.empty()) fail("{}: this code is not known, nor is its family", code);
    print_result(json_ ? dump({{"codes", table.json()}, {"warnings", warnings.list()}}) + '\n'
                       : text);
    return kDone;
  }

 private:
  bool json_ = false;
  std::vector<std::string> rules_;
};

}  // namespace

Command& explain_command() { return the<Explain>(); }

}  // namespace sonde::cli
