#include "job/catalogue.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "job/finding.h"

namespace sonde::job {
namespace {

TEST(Catalogue, HasEveryKindOfFinding) {
  for (const Kind kind : all_kinds())
    EXPECT_TRUE(has_message("finding." + kind_name(kind))) << kind_name(kind);
}

TEST(Catalogue, HasEveryMessageInBothLanguagesWithWholeBrackets) {
  for (const std::string& key : message_keys()) {
    const std::string english = render({key});
    const std::string chinese = render({key}, Language::chinese);
    EXPECT_EQ((english + chinese).find_first_of("[]{}|"), std::string::npos) << key;
    EXPECT_TRUE(english.size() < 12 || !chinese.empty()) << key;
  }
}

TEST(Catalogue, AgreesInNumberAndLeavesOutWhatIsAbsent) {
  Finding finding{
      Kind::stuck, {{2}, "node07"}, {}, {"wait_for_shard", "/job/train.py", 41, "queue.get"}};
  EXPECT_EQ(render(sentence_message(finding)),
            "rank 2 on node07 is stuck in wait_for_shard at train.py:41, in queue.get");
  EXPECT_EQ(render(sentence_message(finding), Language::chinese),
            "node07 上的 rank 2 卡在 wait_for_shard（train.py:41） 调用的 queue.get");
  finding = {Kind::stuck, {{0, 1, 3}}};
  EXPECT_EQ(render(sentence_message(finding)), "ranks 0-1,3 are stuck");
}

TEST(Catalogue, UsersTextIsNoTemplate) {
  EXPECT_EQ(render({"finding.printed-hint", {{"text", "{text} [a|b]"}}}),
            "printed \"{text} [a|b]\"");
}

TEST(Wrapping, BreaksAtBlanksAndBetweenWideCharacters) {
  using Lines = std::vector<std::string>;
  EXPECT_EQ(wrapped("aa bb cccccccc d", 5), (Lines{"aa bb", "cccccccc", "d"}));
  EXPECT_EQ(wrapped("作业卡死。ab", 4), (Lines{"作业", "卡死。", "ab"}));
}

}  // namespace
}  // namespace sonde::job
