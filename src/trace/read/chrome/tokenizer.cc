#include "trace/read/chrome/tokenizer.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

constexpr size_t kLargestEvent = size_t{32} << 20;

// Ids are mostly short enough to be their own hash.
uint64_t hash_of(std::string_view text) {
  if (text.size() > 7) return std::hash<std::string_view>()(text);
  uint64_t word = text.size();
  for (const char c : text) word = word << 8 | static_cast<uint8_t>(c);
  word *= 0x9e3779b97f4a7c15;
  return word ^ word >> 29;
}
uint64_t hash_of(std::string_view a, std::string_view b) { return hash_of(a) * 31 + hash_of(b); }

// Numeric ids are not hashed, so that links arrive nearly sorted.
// A tool that has passed the file on may have written 2 as 2.0.
std::optional<int64_t> integer_of(std::string_view text) {
  return parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
}

uint64_t id_of(std::string_view text) {
  const std::optional<int64_t> number = integer_of(text);
  return number ? *number : hash_of(text);
}

template <typename Enum, size_t kCount>
Enum named(const std::string_view (&names)[kCount], std::string_view name) {
  return static_cast<Enum>((std::ranges::find(names, name) - names) % kCount);
}

void read_args(JsonCursor& cursor, ChromeEvent& event) {
  if (cursor.peek() != '{') return (void)cursor.value();
  const char* first = cursor.at();
  cursor.members([&](std::string_view key) {
    const std::string_view text = cursor.text();
    if ((key == "correlation" || key == "connection_id") && event.link == 0 && text != "-1")
      event.link = id_of(text);
    if ((key == "bytes" || key == "size(B)" ||
         (key == "size" && event.category.starts_with("mtia"))) &&
        event.value < 0)
      event.value = integer_of(text).value_or(-1);
    if (key == "Task Type") event.task_type = text;
    if (key == "rank") event.rank = integer_of(text).value_or(-1);
  });
  event.args = {first, cursor.at()};
}

void set_duration(ChromeEvent& event, std::optional<int64_t> duration) {
  event.duration = duration.value_or(0);
  if (!duration && event.state == State::done) event.state = State::untimed;
}

// Only `sonde trace dump` writes kind, state, link and bytes.
void read_member(JsonCursor& cursor, std::string_view key, ChromeEvent& event) {
  if (key == "args") return read_args(cursor, event);
  const std::string_view text = cursor.text();
  if (key == "ph")
    event.phase = text.empty() ? '\0' : text[0];
  else if (key == "ts")
    event.time = parse_microseconds(text);
  else if (key == "dur")
    set_duration(event, parse_microseconds(text));
  else if (key == "pid")
    event.pid = text;
  else if (key == "tid")
    event.tid = text;
  else if (key == "cat")
    event.category = text;
  else if (key == "name")
    event.name = text;
  else if (key == "id" || key == "id2")
    event.id = id_of(text);
  else if (key == "tdur")
    event.value = parse_microseconds(text).value_or(-1);
  else if (key == "kind")
    event.kind = named<Kind>(kKindNames, text);
  else if (key == "state")
    event.state = named<State>(kStateNames, text);
  else if (key == "link")
    event.link = id_of(text);
  else if (key == "bytes")
    event.value = integer_of(text).value_or(-1);
}

enum class Outcome : uint8_t { read, truncated, malformed };

Outcome read_event(std::string_view& text, bool is_end, ChromeEvent& event) {
  Outcome outcome = Outcome::malformed;
  for (const bool is_lenient : {false, true}) {
    // A stray quote must not make each event of a damaged file cost a scan of all the rest.
    const std::string_view part = is_lenient ? text.substr(0, size_t{256} << 10) : text;
    JsonCursor cursor(part, is_lenient);
    event = {};
    cursor.members([&](std::string_view key) { read_member(cursor, key, event); });
    if (cursor.ok()) {
      text.remove_prefix(cursor.at() - text.data());
      if (event.category.empty()) event.category = event.task_type;
      event.label_hash = hash_of(event.name, event.category);
      event.track_hash = hash_of(event.pid, event.tid);
      return Outcome::read;
    }
    if (cursor.is_truncated() && part.size() == text.size() && text.size() < kLargestEvent)
      outcome = Outcome::truncated;
    if (outcome == Outcome::truncated && !is_end) break;
  }
  return outcome;
}

// The offset of the next brace that looks like the start of an event, or the text's size.
size_t guess_start(std::string_view text, size_t from) {
  for (size_t at = from; (at = text.find('{', at)) != std::string_view::npos; ++at) {
    const std::string_view before =
        trim(text.substr(at - std::min<size_t>(at, 64), std::min<size_t>(at, 64)));
    if (before.ends_with(',') || before.ends_with('}') || text.substr(0, at).ends_with('\n'))
      return at;
  }
  return text.size();
}

// A part of the event array that one thread parses. Its start may be a guess.
struct Chunk {
  size_t first = 0;
  size_t last = 0;  // Before reading: where the next chunk begins. After: where this one stopped.
  bool is_array_end = false;
  bool is_truncated = false;
  std::vector<size_t> damage;
  std::vector<ChromeEvent> events;

  void read(std::string_view window, bool is_end) {
    events.clear();
    damage.clear();
    std::string_view rest = window.substr(first);
    const auto at = [&] { return window.size() - rest.size(); };
    for (is_array_end = is_truncated = false; !is_truncated;) {
      while (!rest.empty() && (rest[0] == ',' || static_cast<unsigned char>(rest[0]) <= ' '))
        rest.remove_prefix(1);
      is_array_end = rest.starts_with(']');
      if (is_array_end || at() >= last) break;
      const Outcome outcome = read_event(rest, is_end, events.emplace_back());
      if (outcome == Outcome::read) continue;
      events.pop_back();
      is_truncated = outcome == Outcome::truncated;
      if (is_truncated) break;
      damage.push_back(at());
      rest = window.substr(guess_start(window, at() + 1));
    }
    last = at();
  }
};

class Tokenizer {
 public:
  Tokenizer(Input& input, const ChromeSink& sink, Warnings& warnings, size_t batch)
      : input_(input), sink_(sink), warnings_(warnings), batch_(batch) {}

  bool run() {
    input_.extend(std::min(batch_, size_t{64} << 10));
    ChromeEvent first;
    std::string_view head = input_.window();
    if (read_event(head, false, first) == Outcome::read && first.phase != '\0')
      return read_events(false), true;
    if (take('[')) return read_events(false), true;
    bool has_events = false;
    for (bool has_more = take('{'); has_more && peek() == '"'; has_more = take(',')) {
      const std::string key = take_value();
      if (!take(':')) break;
      if (key == "\"traceEvents\"" && take('[')) {
        has_events = true;
        read_events(true);
      } else {
        sink_.take_member(std::string_view(key).substr(1, key.size() - 2), take_value() + ' ');
      }
    }
    if (has_events && take('}') && peek() == '{')
      warnings_.add(input_.path() +
                    ": another trace follows the first, and is left out; give each its own file");
    return has_events;
  }

 private:
  char peek() {
    do {
      JsonCursor cursor(input_.window(), false);
      const char next = cursor.peek();
      input_.consume(cursor.at() - input_.window().data());
      if (next != '\0') return next;
    } while (input_.extend(batch_));
    return '\0';
  }

  bool take(char c) { return peek() == c && (input_.consume(1), true); }

  // Skips a value of any size, and returns at most its first MiB.
  std::string take_value() {
    std::string text;
    bool is_quoted = false;
    bool is_escaped = false;
    peek();
    for (int64_t depth = 0; !input_.window().empty() || input_.extend(batch_); input_.consume(1)) {
      const char c = input_.window()[0];
      if (!is_quoted && depth == 0 && (c == ',' || c == ':' || c == '}')) break;
      if (text.size() < size_t{1} << 20) text += c;
      if (!is_quoted)
        depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
      if (c == '"' && !is_escaped) is_quoted = !is_quoted;
      is_escaped = c == '\\' && !is_escaped;
    }
    return std::string(trim(text));
  }

  void deliver(std::vector<Chunk>& chunks) {
    for (const Chunk& chunk : chunks) sink_.take_events(chunk.events);
  }

  // Parses the chunks in parallel while the earlier batch goes to the sink. A chunk whose start was
  // guessed wrongly is parsed again.
  void read_batch(std::vector<Chunk>& chunks, std::vector<Chunk>& earlier, bool is_end) {
    const std::string_view window = input_.window();
    chunks.resize(16);
    for (size_t i = 0; i < chunks.size(); ++i) {
      chunks[i].first = i == 0 ? 0 : chunks[i - 1].last;
      chunks[i].last =
          guess_start(window, std::max(chunks[i].first, window.size() * (i + 1) / chunks.size()));
    }
    parallel_for(chunks.size() + 1,
                 [&](size_t i) { i == 0 ? deliver(earlier) : chunks[i - 1].read(window, is_end); });
    for (size_t i = 0; i < chunks.size(); ++i) {
      if (i > 0 && chunks[i].first != chunks[i - 1].last) {
        chunks[i].last =
            std::max(chunks[i].first, i + 1 < chunks.size() ? chunks[i + 1].first : window.size());
        chunks[i].first = chunks[i - 1].last;
        chunks[i].read(window, is_end);
      }
      if (damaged_ == 0 && !chunks[i].damage.empty())
        first_damage_ = input_.offset() + chunks[i].damage[0];
      damaged_ += chunks[i].damage.size();
      if (chunks[i].is_array_end || chunks[i].is_truncated) chunks.resize(i + 1);
    }
    input_.consume(chunks.back().last);
  }

  void read_events(bool needs_bracket) {
    std::vector<Chunk> chunks;
    std::vector<Chunk> earlier;
    for (bool is_end = false; !is_end && (earlier.empty() || !earlier.back().is_array_end);
         chunks.swap(earlier)) {
      is_end = !input_.extend(batch_);
      read_batch(chunks, earlier, is_end);
    }
    deliver(earlier);
    if (damaged_ > 0)
      warnings_.add(fmt::format("{}: {} could not be read, the first at byte {}", input_.path(),
                                counted(damaged_, "event"), first_damage_));
    if (!take(']') && (needs_bracket || earlier.back().is_truncated || input_.is_damaged()))
      warnings_.add(fmt::format("{}: cut off at byte {}; the events before that are used",
                                input_.path(), input_.offset()));
  }

  Input& input_;
  const ChromeSink& sink_;
  Warnings& warnings_;
  size_t batch_;
  uint64_t damaged_ = 0;
  uint64_t first_damage_ = 0;
};

}  // namespace

bool tokenize_chrome_trace(Input& input, const ChromeSink& sink, Warnings& warnings, size_t batch) {
  return Tokenizer(input, sink, warnings, batch).run();
}

}  // namespace sonde::trace
