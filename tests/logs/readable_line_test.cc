#include "logs/write/readable_line.h"

#include <gtest/gtest.h>

namespace sonde::logs {
namespace {

TEST(ReadableLine, KeepsOnlyTheLastStateOfABar) {
  EXPECT_EQ(readable_line("\r0%| | 0/9 [?it/s]\r5%|#| 1/9 [2.1it/s]\r9%|##| 2/9 [1.3s/it]\r"),
            "9%|##| 2/9 [1.3s/it]");
}

TEST(ReadableLine, KeepsWhatTheBarWouldOverwrite) {
  EXPECT_EQ(readable_line("epoch 1\repoch 2\r\x1b[31mKeyError: 'x'\x1b[0m\repoch 3"),
            "epoch 2\nKeyError: 'x'\nepoch 3");
}

TEST(ReadableLine, KeepsTheEndOfALongLineAndWholeCharacters) {
  std::string line = "a";
  for (int i = 0; i < 5000; ++i) line += "█";
  const std::string shown = readable_line(line + "Killed");
  EXPECT_TRUE(shown.ends_with("█Killed"));
  EXPECT_NE(shown.find("█ [… 13005 bytes …] █"), std::string::npos);
}

}  // namespace
}  // namespace sonde::logs
