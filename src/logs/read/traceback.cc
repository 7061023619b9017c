#include "logs/read/traceback.h"

#include <utility>

#include "base/text.h"
#include "job/runtimes.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

using Link = Traceback::Link;

// A traceback starts at the frame that caught it, so an uncaught one starts where a process does.
bool starts_process(const job::Site& frame) {
  return frame.function.empty() || frame.function == "<module>" ||
         frame.function == "_run_module_as_main" ||
         (frame.function == "_bootstrap" && frame.file.ends_with("process.py"));
}

// Rich draws a box around its frames, and exception groups a line beside theirs.
bool is_boxed(std::string_view message) {
  return message.starts_with("│") || message.starts_with("╰") || message.starts_with("╭");
}

}  // namespace

TracebackReader::Part TracebackReader::read(std::string_view& message, int64_t line) {
  constexpr int64_t kMostStrays = 200;
  const bool is_open = state_ != State::closed || unfinished_ > 0;
  if (is_open && read_exception(message)) {
    last_exception_line_ = line;
    announces_more_ = trim(message).ends_with(':');
    return Part::exception;
  }
  if (read_frame(message, line) || read_header(message, line)) {
    strays_ = 0;
    return Part::inside;
  }
  if (state_ == State::after_frame && !trim(message).empty()) {
    state_ = State::open;
    next_.statement = trim(message).substr(0, 200);
    if (message.starts_with(' ') || message.starts_with('\t')) return Part::inside;
    next_.statement.clear();
  }
  if (state_ != State::closed &&
      (trim(message).empty() || message.starts_with("  ") || message.starts_with("--->") ||
       message.starts_with('\t') || is_boxed(message)))
    return Part::inside;
  if (is_open && ++strays_ > kMostStrays) *this = {};
  return Part::outside;
}

Traceback TracebackReader::take() {
  // The second of two interleaved tracebacks has no frames of its own.
  if (state_ != State::closed) last_ = std::exchange(next_, {.rank = next_.rank});
  state_ = State::closed;
  has_header_ = false;
  unfinished_ = std::max<int64_t>(unfinished_ - 1, 0);
  return last_;
}

bool TracebackReader::read_header(std::string_view message, int64_t line) {
  static const Pattern kAny(
      "ack \\(most|above exception|^-- Process|^Exception ignored|^Error in |^---");
  static const Pattern kHeader(R"((Original )?Traceback \(most recent call last\))");
  static const Pattern kWorker(R"(^-- Process (\d{1,7}) terminated with the following error)");
  static const Pattern kIgnored(
      R"(^(?:Exception ignored|Error in atexit|Error in sys\.excepthook|--- Logging error ---))");
  if (!kAny.find(message)) return false;
  if (std::string original; kHeader.find(message, &original)) {
    if (state_ == State::closed) next_.first_line = line;
    if (!original.empty() ||
        (announces_more_ && line - last_exception_line_ <= 2 && next_.link == Link::none) ||
        message.find("traceback : ") != std::string_view::npos)
      next_.link = Link::inner;
    state_ = State::open;
    has_header_ = true;
    ++unfinished_;
  } else if (message.find("During handling of the above") != std::string_view::npos) {
    next_.link = Link::context;
  } else if (message.find("The above exception was") != std::string_view::npos) {
    next_.link = Link::cause;
  } else if (const std::optional<int64_t> rank = kWorker.find_number(message)) {
    next_ = {.link = Link::inner, .rank = rank};
  } else if (kIgnored.find(message)) {
    next_.fate = Traceback::Fate::ignored;
  } else {
    return false;
  }
  return true;
}

bool TracebackReader::read_frame(std::string_view message, int64_t line) {
  static const Pattern kFrame(R"re(File "([^"]+)", line (\d{1,9})(?:, in ([\w<>.]+)|\s*$))re");
  static const Pattern kRichFrame(R"(^\S+ (\S+\.py):(\d{1,9}) in (\S+))");
  job::Site site;
  const bool is_rich = state_ != State::closed && is_boxed(message);
  if (!(is_rich ? kRichFrame : kFrame).find(message, &site.file, &site.line, &site.function))
    return false;
  if (state_ == State::closed) {
    next_.first_line = line;
    // Ray puts a worker's frames, without a header, below the exception that relays them.
    if (line == last_exception_line_ + 1 && unfinished_ == 0) next_.link = Link::inner;
  }
  state_ = is_rich ? State::open : State::after_frame;
  add_frame(std::move(site));
  return true;
}

void TracebackReader::add_frame(job::Site site) {
  if (next_.frames++ == 0 && has_header_ && next_.fate == Traceback::Fate::uncaught &&
      !starts_process(site))
    next_.fate = Traceback::Fate::caught;
  if (site.function == "<module>" && next_.fate == Traceback::Fate::caught && unfinished_ > 1)
    next_.fate = Traceback::Fate::uncaught;
  next_.is_workers |= site.function.starts_with("_bootstrap") ||
                      site.file.ends_with("_raylet.pyx") ||
                      site.file.find("/ray/_private/function_manager") != std::string::npos;
  next_.statement.clear();
  if (job::owner_of_source(site.file) != job::Owner::user) return;
  if (next_.script.empty()) next_.script = site.file;
  next_.site = std::move(site);
}

bool TracebackReader::read_exception(std::string_view& message) const {
  static const Pattern kUsual(
      R"(^([ |]*)(?:\w+\.)*\w*(?:Error|Exception|Interrupt|Exit|Group)(?:\([\w.]+\))?(?::|\s*$))");
  static const Pattern kUnusual(
      R"(^(?:(?:[\w<>]+\.)+\w+|(?:[A-Z]+[a-z0-9]+){2,}|\w+Warning)(?::\s|:$|\s*$))");
  static const Pattern kGlued(R"(^(.*?(?:\)|\^|\bin [\w<>]+?))[A-Z][A-Za-z]+Error: )");
  if (re2::StringPiece indentation; kUsual.find(message, &indentation)) {
    // A source line may look the same.
    if (state_ == State::after_frame && indentation.size() > 2) return false;
    message.remove_prefix(indentation.size());
    return true;
  }
  if (state_ != State::closed && next_.frames > 0 && strays_ < 3 && kUnusual.find(message))
    return true;
  re2::StringPiece before;
  if (unfinished_ < 2 || !kGlued.find(message, &before)) return false;
  message.remove_prefix(before.size());
  return true;
}

}  // namespace sonde::logs
