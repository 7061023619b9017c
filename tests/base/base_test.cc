#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include "base/interval_map.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/launcher_label.h"
#include "base/split_inflate.h"
#include "base/table.h"
#include "base/text.h"

namespace sonde {
namespace {

TEST(Cursor, FailsForGoodAndRemembersWhere) {
  const std::array<uint8_t, 5> bytes = {0xe5, 0x8e, 0x26, 0x7f, 0x80};
  Cursor cursor(bytes);
  EXPECT_EQ(cursor.uleb(), 624485U);
  EXPECT_EQ(cursor.sleb(), -1);
  EXPECT_EQ(cursor.uleb(), 0U);
  EXPECT_EQ(cursor.u8(), 0);
  EXPECT_FALSE(cursor.ok());
  EXPECT_EQ(cursor.offset(), 4U);
}

TEST(JsonWriter, AddsCommasEscapesAndLineBreaks) {
  JsonWriter out;
  out.begin_object().key(std::string("a\"")).begin_array().number(-1).number(0.5).raw("1.250");
  out.new_line().string("\n\xff").begin_object().end_object().new_line().end_array();
  out.key("b").value(Json()).end_object();
  EXPECT_EQ(out.take(), "{\"a\\\"\":[-1,0.5,1.250,\n\"\\n\uFFFD\",{}\n],\"b\":null}");
}

TEST(JsonWriter, StreamsLongOutputInParts) {
  std::string text;
  JsonWriter out([&](std::string_view part) { text += part; });
  out.begin_array();
  for (int i = 0; i < 100'000; ++i) out.begin_array().number(i).end_array();
  EXPECT_FALSE(text.empty());
  out.end_array().finish();
  EXPECT_EQ(Json::parse(text).size(), 100'000U);
}

TEST(Table, GivesTheSameJsonWholeAndStreamed) {
  const Table table{"",
                    "",
                    {"name", "unknown", "share", "size"},
                    {{Cell("a"), Cell(""), Cell::figure("0.5"), Cell::change({}, 3)}}};
  EXPECT_EQ(dump(table.json()),
            R"([{"name":"a","unknown":null,"share":0.5,"size":{"before":null,"after":3}}])");
  JsonWriter out;
  table.write_rows(out.begin_array());
  EXPECT_EQ(out.end_array().take(), dump(table.json()));
}

TEST(IntervalMap, EqualsPaintingEachAddress) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<IntervalMap::Interval> intervals;
    std::array<int, 64> painted = {};
    for (uint32_t value = 1; value < 9; ++value) {
      intervals.push_back({{random() % 64, random() % 64}, value});
      for (uint64_t at = intervals.back().begin; at < intervals.back().end; ++at)
        painted[at] = static_cast<int>(value);
    }
    const IntervalMap map(intervals);
    for (uint64_t at = 0; at < 64; ++at)
      EXPECT_EQ(map.find(at) ? map.find(at)->value : 0, painted[at]);
  }
}

TEST(Text, NumberSets) { EXPECT_EQ(number_set({5, 0, 1, 2, 2, 4, 9}), "0-2,4-5,9"); }

TEST(Text, PrintableKeepsChineseAndEscapesControls) {
  EXPECT_EQ(printable("库\x1b[2J\xc2\x9b\xff"), "库\\x1b[2J\\xc2\\x9b\\xff");
}

TEST(LauncherLabel, TakesStackedLabelsOnly) {
  std::string_view line = " 1: [rank12]: [stack]";
  EXPECT_EQ(take_launcher_labels(line), 12);
  EXPECT_EQ(line, "[stack]");
  line = "12:30:01 started";
  EXPECT_FALSE(take_launcher_labels(line));
}

std::vector<uint8_t> deflated(const std::vector<uint8_t>& plain) {
  uLongf size = compressBound(plain.size());
  std::vector<uint8_t> packed(size);
  compress(packed.data(), &size, plain.data(), plain.size());
  packed.resize(size);
  return packed;
}

std::optional<std::vector<uint8_t>> inflated(Bytes packed, size_t size, size_t pieces,
                                             const decltype(InflateSink::locate)& locate = {}) {
  std::vector<uint8_t> out(size, 0xff);
  const auto copy = [&](uint64_t at, Bytes part) { std::ranges::copy(part, out.data() + at); };
  if (!inflate_in_pieces({{packed}, size, pieces}, {copy, locate})) return std::nullopt;
  return out;
}

TEST(SplitInflate, GivesTheSameBytesOrDeclines) {
  std::mt19937 random(1);
  std::vector<uint8_t> plain(size_t{6} << 20);
  for (uint8_t& byte : plain) byte = random() % 40;
  std::vector<uint8_t> packed = deflated(plain);
  for (const size_t pieces : {1, 2, 5})
    EXPECT_TRUE(inflated(packed, plain.size(), pieces) == plain);
  const auto search = [&](Bytes chunk) {
    return std::ranges::search(plain, chunk.first(64)).begin() - plain.begin();
  };
  EXPECT_TRUE(inflated(packed, plain.size(), 3, search) == plain);
  for (const uint64_t wrong : {uint64_t{7}, uint64_t{plain.size()}, UINT64_MAX})
    EXPECT_FALSE(inflated(packed, plain.size(), 3, [&](Bytes) { return wrong; }));
  EXPECT_FALSE(inflated(packed, plain.size() - 1, 2));
  packed[packed.size() - 5000] ^= 1;
  EXPECT_FALSE(inflated(packed, plain.size(), 2));

  // Where everything is a copy of a copy, no piece stands alone.
  for (size_t i = 1000; i < plain.size(); ++i) {
    if (i % 20 != 0) plain[i] = plain[i - 1000];
  }
  EXPECT_TRUE(inflated(deflated(plain), plain.size(), 2) == plain);
}

}  // namespace
}  // namespace sonde
