// mutate PARSER ROUNDS FILE...: feeds a parser each file, which it must accept, and then seeded
// random damage to it. Prints how many of the damaged inputs were still accepted.
#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "parsers/parsers.h"

namespace {

void damage(std::vector<uint8_t>& bytes, std::mt19937& random) {
  const auto place = [&] { return bytes.begin() + static_cast<long>(random() % bytes.size()); };
  for (size_t edits = 1 + random() % 8; edits > 0 && !bytes.empty(); --edits) {
    const auto at = place();
    const long length = std::min<long>(1 + static_cast<long>(random() % 8), bytes.end() - at);
    switch (random() % 16) {
      case 0: bytes.erase(at, bytes.end()); break;
      case 1: bytes.erase(at, at + length); break;
      case 2:
      case 3: std::fill_n(at, length, 0xff); break;
      case 4:
      case 5: std::fill_n(at, length, 0); break;
      case 6:
      case 7: *at = *place(); break;
      default: *at ^= 1 << random() % 8;
    }
  }
  bytes.shrink_to_fit();
}

}  // namespace

int main(int argc, char** argv) {
  using namespace sonde;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto parser = std::ranges::find(test::parsers(), words.at(0), &test::Parser::name);
  if (parser == test::parsers().end()) return 2;
  int accepted = 0;
  for (const std::string& path : std::span(words).subspan(2)) {
    const std::string seed = read_file(path, size_t{1} << 24);
    parser->feed(as_bytes(seed));
    for (int round = 0; round < std::stoi(words[1]); ++round) {
      std::mt19937 random(round);
      std::vector<uint8_t> bytes(seed.begin(), seed.end());
      damage(bytes, random);
      try {
        parser->feed(bytes);
        ++accepted;
      } catch (const Error& error) {
        if (*error.what() == '\0') return 1;
      }
    }
  }
  fmt::print("{}\n", accepted);
}
