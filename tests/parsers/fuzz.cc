// The libFuzzer target. SONDE_PARSER names the parser.
#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "parsers/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  static const auto parser =
      std::ranges::find(test::parsers(), environment("SONDE_PARSER"), &test::Parser::name);
  if (parser == test::parsers().end()) std::abort();
  try {
    parser->feed({data, size});
    return 0;
  } catch (const Error&) {
    return 0;
  }
}
