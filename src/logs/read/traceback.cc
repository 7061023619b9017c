#include "logs/read/traceback.h"

#include <re2/re2.h>

#include <utility>

#include "base/text.h"
#include "job/runtimes.h"

namespace sonde::logs {

bool TracebackReader::may_start(std::string_view line) {
  constexpr job::Words kStarts = "Traceback Original During The --";
  return !line.empty() && std::string_view("TOD-").find(line[0]) != std::string_view::npos &&
         !kStarts.prefix_of(line).empty();
}

std::optional<TracebackReader::Exception> TracebackReader::read(std::string_view line) {
  static const RE2 kFrame(R"re(\s+File "([^"]+)", line (\d{1,9}), in (\S+)\s*)re", RE2::Latin1);
  static const RE2 kLast(R"((?:\w+\.)*[A-Z]\w*[a-z]\w*(?::.*)?\s*)", RE2::Latin1);
  static const RE2 kWorker(R"(-- Process (\d{1,7}) terminated with the following error.*)",
                           RE2::Latin1);
  const re2::StringPiece text(line.data(), line.size());
  const bool is_original = line.starts_with("Original Traceback (most recent call last)");
  if (is_original || line.starts_with("Traceback (most recent call last)")) {
    is_open_ = true;
    next_.site = {};
    next_.is_inner |= is_original;
  } else if (line.starts_with("During handling of the above") ||
             line.starts_with("The above exception was")) {
    next_.is_chained = true;
  } else if (int64_t rank = 0; RE2::FullMatch(text, kWorker, &rank)) {
    next_ = {.rank = rank, .is_inner = true};
  } else if (job::Site site;
             is_open_ && RE2::FullMatch(text, kFrame, &site.file, &site.line, &site.function)) {
    if (job::owner_of_source(site.file) == job::Owner::user) next_.site = std::move(site);
  } else if (is_open_ && RE2::FullMatch(text, kLast)) {
    is_open_ = false;
    return std::exchange(next_, {.rank = next_.rank});
  }
  return std::nullopt;
}

}  // namespace sonde::logs
