#include "devices/write/samples.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "devices/analyze/symptoms.h"

namespace sonde::devices {
namespace {

TEST(Samples, StayBoundedAndKeepTheFirstAndTheNewest) {
  constexpr size_t kLimit = 4000;
  const std::string path = fmt::format("{}{}.devices", testing::TempDir(), getpid());
  for (int i = 0; i < 1000; ++i)
    append_samples(path, sample_rows({{.index = 0, .ecc_uncorrected = i}, {.index = 1}}), kLimit);
  Input input(path);
  job::Roster roster;
  std::map<std::string, int64_t> use;
  const std::vector<job::Finding> findings = findings_of(input, {}, roster, use);
  EXPECT_LE(read_file(path, SIZE_MAX).size(), kLimit);
  unlink(path.c_str());
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(*findings[0].argument<int64_t>("errors"), 999);
}

}  // namespace
}  // namespace sonde::devices
