#include "stacks/read/carried_traceback.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::stacks {
namespace {

// `  File "train.py", line 7, in main`.
std::optional<Frame> parse_traceback_frame(std::string_view line) {
  constexpr std::string_view kBehindFile = "\", line ";
  line = trim(line);
  const size_t end = line.rfind(kBehindFile);
  if (!line.starts_with("File \"") || end == line.npos || end < 6) return std::nullopt;
  const std::string_view file = line.substr(6, end - 6);
  line.remove_prefix(end + kBehindFile.size());
  const int64_t number = take_integer(line).value_or(0);
  take_prefix(line, ", in ");
  return python_frame(line, file, std::max<int64_t>(number, 0));
}

// "ValueError: bad sample", "pkg.errors.Stop".
bool parse_exception_line(std::string_view line, Exception& exception) {
  const std::string_view name = line.substr(0, line.find(':'));
  if (name.empty() || name.find(' ') != name.npos) return false;
  exception.type = name.substr(name.substr(0, name.find('(')).rfind('.') + 1);
  exception.message = trim(line.substr(std::min(name.size() + 1, line.size())));
  return true;
}

}  // namespace

Frame python_frame(std::string_view function, std::string_view file, uint64_t line) {
  Frame frame;
  frame.is_given = true;
  frame.levels = std::make_shared<const Levels>(1, Level{.function = std::string(function),
                                                         .file = std::string(file),
                                                         .line = static_cast<uint32_t>(line),
                                                         .language = "python"});
  return frame;
}

void add_carried_exceptions(std::string_view text, std::vector<Exception>& chain) {
  constexpr size_t kLongestChain = 32;
  std::vector<Exception> found;  // The innermost first, as they are printed.
  Exception next{{.link = Exception::cause}};
  std::vector<Frame>& frames = next.traceback.frames;
  for (const std::string_view line : split_lines(text)) {
    if (std::optional<Frame> frame = parse_traceback_frame(line)) {
      frames.push_back(std::move(*frame));
    } else if (line.starts_with("During handling of the above") && !found.empty()) {
      found.back().link = Exception::handled;
    } else if (!frames.empty() && found.size() < kLongestChain &&
               parse_exception_line(line, next)) {
      std::ranges::reverse(frames);
      // A worker's worker is printed inside the message.
      const bool is_inner = !found.empty() && found.back().message.starts_with("Caught ");
      found.insert(is_inner ? found.end() - 1 : found.end(),
                   std::exchange(next, {{.link = Exception::cause}}));
    }
  }
  Exception& carrier = chain.back();
  // A SyntaxError has only a place.
  if (found.empty())
    carrier.traceback.frames.insert(carrier.traceback.frames.begin(), frames.rbegin(),
                                    frames.rend());
  if (found.empty()) return;
  carrier.message = trim(std::string_view(carrier.message)
                             .substr(0, std::min(carrier.message.find("Original Traceback"),
                                                 carrier.message.find("Traceback"))));
  std::move(found.rbegin(), found.rend(), std::back_inserter(chain));
}

}  // namespace sonde::stacks
