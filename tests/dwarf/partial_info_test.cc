#include "dwarf/partial_info.h"

#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

namespace sonde::dwarf {
namespace {

// Unit n has the address n. Every seventh is not listed.
struct MadeUpInfo {
  explicit MadeUpInfo(bool are_alike) {
    std::mt19937 random(1);
    for (uint64_t n = 0; n < 60; ++n) {
      const uint32_t length = are_alike ? 50'000 : 100 + random() % 100'000;
      units.push_back({plain.size(), plain.size() + 4 + length});
      if (n % 7 != 0) listed[plain.size()] = {{n, n + 1}};
      plain += std::string(as_text(bytes_of(length))) + '\5' + '\0';
      while (plain.size() < units.back().end) plain += static_cast<char>(1 + random() % 40);
    }
    uLongf size = compressBound(plain.size());
    packed.resize(size);
    compress(packed.data(), &size, as_bytes(plain).data(), plain.size());
    packed.resize(size);
  }

  std::shared_ptr<PartialInfo> inflate(size_t pieces, std::vector<uint64_t> addresses) const {
    return PartialInfo::inflate({{packed}, plain.size(), pieces}, listed, addresses);
  }

  bool has(const PartialInfo& info, Range range) const {
    return as_text(info.bytes()).substr(range.begin, range.size()) ==
           plain.substr(range.begin, range.size());
  }

  std::string plain;
  std::vector<uint8_t> packed;
  std::vector<Range> units;
  UnitRanges listed;
};

TEST(PartialInfo, KeepsWhatIsWantedAndFetchesTheRest) {
  for (const bool are_alike : {false, true}) {
    const MadeUpInfo made(are_alike);
    for (const size_t pieces : {1, 3}) {
      const std::shared_ptr<PartialInfo> info = made.inflate(pieces, {58, 3, 1000});
      ASSERT_TRUE(info);
      info->require(made.units[3].begin);
      int left_out = 0;
      for (size_t n = 0; n < made.units.size(); ++n) {
        const Range unit = made.units[n];
        const bool is_needed = n == 3 || n == 58 || n % 7 == 0;
        EXPECT_TRUE(made.has(*info, is_needed ? unit : Range{unit.begin, unit.begin + 24})) << n;
        left_out += made.has(*info, unit) ? 0 : 1;
      }
      EXPECT_GE(left_out, 45);
      info->require(made.units[40].begin);
      EXPECT_TRUE(made.has(*info, {0, made.plain.size()}));
    }
  }
}

TEST(PartialInfo, KeepsAllWithoutAddressesAndRefusesDamage) {
  MadeUpInfo made(false);
  EXPECT_TRUE(made.has(*made.inflate(2, {}), {0, made.plain.size()}));
  made.packed[made.packed.size() / 2] ^= 1;
  EXPECT_FALSE(made.inflate(2, {3}));
}

}  // namespace
}  // namespace sonde::dwarf
