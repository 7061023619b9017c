#include "system/journal.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "system/model.h"

namespace sonde::system {

TEST(SystemJournal, StaysSmallAndSpansTheWholeRun) {
  constexpr int64_t kMinute = 60'000'000'000;
  constexpr int64_t kLooks = 30 * 24 * 60;
  const std::string path = fmt::format("{}journal-{}.system", testing::TempDir(), getpid());
  Journal journal(path);
  for (int64_t number = 1; number <= kLooks; ++number) {
    Look look{{.time_ns = number * kMinute, .cores = 8}};
    for (int32_t pid = 1; pid <= 64; ++pid)
      look.processes.push_back({.pid = pid, .counters = {number * kMinute / 2}});
    journal.add(std::move(look));
  }
  journal.flush();
  const std::string content = read_file(path, size_t{4} << 20);
  unlink(path.c_str());
  History history;
  Warnings warnings;
  history.read(path, as_bytes(content), warnings);
  ASSERT_EQ(history.processes.size(), 64);
  const Process& process = history.processes[0];
  EXPECT_EQ(process.times_ns.front(), kMinute);
  EXPECT_EQ(process.times_ns.back(), kLooks * kMinute);
  EXPECT_NEAR(process.share(ProcessSample::cpu_ns, 100 * kMinute, 9000 * kMinute), 0.5, 1e-6);
}

}  // namespace sonde::system
