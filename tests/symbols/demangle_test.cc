#include "symbols/demangle.h"

#include <gtest/gtest.h>

namespace sonde::symbols {
namespace {

TEST(Names, LoseOnlyTheirOwnParameters) {
  EXPECT_EQ(without_parameters("relax(Strip&)"), "relax");
  EXPECT_EQ(without_parameters("main::{lambda()#1}::operator()() const"),
            "main::{lambda()#1}::operator()");
  EXPECT_EQ(without_parameters("operator()"), "operator()");
  EXPECT_EQ(without_parameters("void run<void (*)(int)>(int)"), "void run<void (*)(int)>");
  EXPECT_EQ(without_parameters("grid::(anonymous namespace)::step(int)"),
            "grid::(anonymous namespace)::step");
  EXPECT_EQ(without_parameters("Cell::operator<<(int)"), "Cell::operator<<");
  EXPECT_EQ(without_parameters("Cell::operator->() const"), "Cell::operator->");
}

}  // namespace
}  // namespace sonde::symbols
