#include "logs/rules/rules.h"

#include <gtest/gtest.h>

namespace sonde::logs {
namespace {

TEST(LogRules, EachRuleIsTheOneThatItsExamplesGet) {
  const Rules rules;
  ASSERT_GT(rules.all().size(), 300U);
  for (const Rule& rule : rules.all()) {
    EXPECT_FALSE(rule.examples.empty()) << rule.place;
    for (const std::string& example : rule.examples) {
      const Rule* found = rules.match(example).rule;
      EXPECT_EQ(found != nullptr ? found->place : "none", rule.place) << example;
    }
  }
}

TEST(LogRules, EachRuleForAnErrorSaysWhatItMeansAndWhatToDo) {
  const Rules rules;
  for (const Rule& rule : rules.all()) {
    if (rule.role <= Role::noise) continue;
    EXPECT_NE(rule.meaning, "") << rule.place;
    EXPECT_GT(rules.advice_for(rule).size(), 10U) << rule.place;
  }
}

}  // namespace
}  // namespace sonde::logs
