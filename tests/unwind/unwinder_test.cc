#include <gtest/gtest.h>

#include "unwind/expression.h"
#include "unwind/fake_space.h"
#include "unwind/instructions.h"

namespace sonde::test {
namespace {

using record::End;
using Code = std::vector<uint8_t>;

// An x86-64 .eh_frame with one entry, for the first 256 bytes of code.
Code tables(const Code& program) {
  Code bytes = {14, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1};
  const std::array<uint32_t, 6> entry = {
      static_cast<uint32_t>(20 + program.size()), 22, FakeSpace::kCode, 0, 256, 0};
  for (const Bytes part : {bytes_of(entry), Bytes(program)})
    bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

End end_of(const Code& program, std::array<uint64_t, 2> stack) {
  FakeSpace space;
  space.put(FakeSpace::kTables, tables(program));
  space.put(FakeSpace::kStack, bytes_of(stack));
  unwind::Unwinder unwinder = space.start(unwind::kX86, FakeSpace::kCode);
  std::array<record::Frame, 8> frames;
  return walk_stack(unwinder, frames).end;
}

TEST(Unwinder, SaysWhyItStopped) {
  constexpr uint64_t kInside = FakeSpace::kCode + 1;
  EXPECT_EQ(end_of({0x07, 16}, {}), End::complete);
  EXPECT_EQ(end_of({}, {kInside, kInside}), End::unreadable_stack);
  EXPECT_EQ(end_of({}, {0x41, 0}), End::bad_return_address);
  EXPECT_EQ(end_of({}, {FakeSpace::kCode + 999, 0}), End::no_unwind_info);
  EXPECT_EQ(end_of({0x0b}, {}), End::bad_unwind_info);
  EXPECT_EQ(end_of({0x0d, 6}, {kInside, 0}), End::no_progress);
  EXPECT_EQ(end_of({0x0d, 0}, {kInside, 0}), End::unknown_register);
}

std::optional<uint64_t> value_of(Code code) {
  FakeSpace space;
  code.insert(code.begin(), static_cast<uint8_t>(code.size()));
  space.put(FakeSpace::kTables, code);
  unwind::Registers registers;
  unwind::set(registers, 7, FakeSpace::kTables);
  return evaluate(space, registers, FakeSpace::kTables, std::nullopt);
}

TEST(Expression, Computes) {
  EXPECT_EQ(value_of({0x37, 0x32, 0x1c}), 5U);              // 7 - 2
  EXPECT_EQ(value_of({0x31, 0x32, 0x33, 0x17}), 2U);        // rot
  EXPECT_EQ(value_of({0x31, 0x32, 0x33, 0x17, 0x13}), 1U);  // rot, drop
  EXPECT_EQ(value_of({0x77, 0, 0x94, 1}), 4U);              // Its own length, through a register.
}

TEST(Expression, RefusesWhatHasNoValue) {
  EXPECT_FALSE(value_of({0x31, 0x30, 0x1b}));  // 1 / 0
  EXPECT_FALSE(value_of({0x2f, 0xfd, 0xff}));  // A jump to itself.
  EXPECT_FALSE(value_of({0x30, 0x06}));        // Unmapped memory.
  EXPECT_FALSE(value_of({0x70, 0}));           // An unknown register.
}

TEST(Instructions, FindsCalls) {
  const auto is_call = [](Code code) {
    code.insert(code.begin(), unwind::kLongestCall - code.size(), 0x90);
    return ends_in_call(unwind::kX86, code);
  };
  EXPECT_TRUE(is_call({0xe8, 1, 2, 3, 4}));
  EXPECT_TRUE(is_call({0x41, 0xff, 0xd4}));
  EXPECT_TRUE(is_call({0xff, 0x15, 1, 2, 3, 4}));
  EXPECT_TRUE(is_call({0xff, 0x54, 0x24, 8}));
  EXPECT_FALSE(is_call({0xff, 0xe0}));
}

}  // namespace
}  // namespace sonde::test
