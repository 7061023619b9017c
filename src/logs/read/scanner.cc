#include "logs/read/scanner.h"

#include <algorithm>
#include <chrono>

#include "base/launcher_label.h"
#include "base/text.h"
#include "logs/read/chunks.h"
#include "logs/read/events.h"
#include "logs/read/sources.h"

namespace sonde::logs {
namespace {

// A shape is read closely this often, and is then known. Lines that tie a rank to a process are
// needed from each of them.
constexpr int64_t kCloseReadings = 32;
constexpr int64_t kCloseReadingsOfProcesses = 4096;

// The general way took a seventh of the time.
std::optional<int64_t> label_of(std::string_view text, const Shape& shape) {
  if (!shape.has_label) return std::nullopt;
  int64_t rank = 0;
  for (size_t at = 0; shape.has_bare_label && at < std::min<size_t>(text.size(), 7); ++at) {
    if (text[at] == ':' && at > 0) return rank;
    if (text[at] < '0' || text[at] > '9') break;
    rank = 10 * rank + (text[at] - '0');
  }
  return take_launcher_labels(text);
}

int64_t current_year() {
  using namespace std::chrono;
  return static_cast<int>(year_month_day(floor<days>(system_clock::now())).year());
}

}  // namespace

class Scanner::FileReader {
 public:
  FileReader(Scanner& scanner, const std::string& name)
      : scanner_(scanner),
        file_(scanner.scan_.files.emplace_back(LogFile{name})),
        work_(file_, rank_of_log(name)),
        runs_(file_, scanner.scan_.files.size() - 1),
        events_({scanner.rules_, scanner.filter_, scanner.scan_, scanner.store_, scanner.records_},
                work_, runs_),
        has_users_rules_(scanner.rules_.has_users()),
        is_filtered_(scanner.filter_.depends_on_origin()) {
    scanner.records_.begin_file();
    if (work_.file_rank()) scanner.scan_.ranks.insert(*work_.file_rank());
  }

  void read(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      read_piece(piece);
      number_ += piece.ends_line ? 1 : 0;
    }
  }

  void finish() {
    events_.finish();
    work_.finish(scanner_.scan_.ranks);
    file_.last_line = number_ - 1;
    scanner_.scan_.lines += file_.last_line;
  }

  int64_t number() const { return number_; }

 private:
  void read_piece(const Piece& piece) {
    const bool may_skim = !has_users_rules_ || !scanner_.rules_.users_match(piece.text);
    if (may_skim && piece.shape == 0 && scanner_.records_.skim(piece.text)) return;
    Shape& shape = scanner_.shapes_[piece.shape != 0 ? piece.shape : shape_of(piece.text)];
    if (shape.count++ == 0) shape.first_seen = file_.end.lines;
    if (!may_skim || !skim(piece, shape)) read_closely(piece.text, shape);
  }

  bool skim(const Piece& piece, Shape& shape) {
    if (shape.use == LineUse::notable || is_filtered_ || runs_.may_split_at(shape) ||
        shape.count <= (shape.names_process ? kCloseReadingsOfProcesses : kCloseReadings) ||
        (shape.use <= LineUse::border && events_.is_in_message(number_)))
      return false;
    if (shape.use == LineUse::border) events_.note_border(number_);
    const bool is_full =
        shape.use == LineUse::bar && piece.text.find("100%|") != std::string_view::npos;
    work_.count(shape, shape.use, label_of(piece.text, shape));
    if (is_full) work_.note_done();
    return true;
  }

  void read_closely(std::string_view text, Shape& shape) {
    if (text.find(kNoBreakSpace) != std::string_view::npos) text = plain_ = with_plain_blanks(text);
    // A file that was truncated while open, or written by several hosts, has runs of zeros.
    text.remove_prefix(text.rfind('\0') + 1);
    const Line line = parse_line(text, year_);
    if (line.record || scanner_.filter_.admits(line.origin)) events_.read(line, number_, shape);
  }

  Scanner& scanner_;
  LogFile& file_;
  WorkCounter work_;
  RunSplitter runs_;
  EventReader events_;
  bool has_users_rules_;
  bool is_filtered_;
  std::string plain_;
  int64_t number_ = 1;
  int64_t year_ = current_year();
};

void Scanner::read_path(const std::string& path) {
  if (!is_directory(path)) return read_found(path, true);
  for (const std::string& name : list_files(path, warnings_, ".")) {
    if (has_log_name(name)) read_found(join_path(path, name), false);
  }
}

void Scanner::read_found(const std::string& path, bool is_named) {
  const size_t files = scan_.files.size();
  const size_t errors = errors_.size();
  try {
    Stream(path).for_each(
        [&](Stream& stream) {
          if (stream.is_member() && !has_log_name(stream.name())) return;
          Input input(stream);
          read(input, is_named && !stream.is_member());
        },
        errors_);
  } catch (const Error& error) {
    errors_.emplace_back(error.what());
  }
  if (is_named && files == scan_.files.size() && errors == errors_.size())
    errors_.push_back(path + ": no logs are in this archive");
}

void Scanner::read_file(const File& file, std::optional<File> times) {
  const size_t files = scan_.files.size();
  try {
    Input input(file);
    read(input, false);
  } catch (const Error& error) {
    errors_.emplace_back(error.what());
  }
  if (scan_.files.size() > files) scan_.files.back().times = std::move(times);
}

void Scanner::read_text(const std::string& name, std::string_view text) {
  FileReader reader(*this, name);
  Splitter splitter;
  splitter.split(text);
  reader.read(splitter.pieces());
  reader.finish();
}

void Scanner::read(Input& input, bool is_named) {
  input.extend(4096);
  if (is_binary(input.window())) {
    if (is_named || has_log_suffix(input.path()))
      fail("{}: it is neither UTF-8 text nor an archive of a known kind", input.path());
    return warnings_.add(input.path() + ": not text, and passed over");
  }
  if (is_named && input.window().empty()) warnings_.add(input.path() + ": it is empty");
  FileReader reader(*this, input.path());
  for_each_chunk(input, [&](const std::vector<Piece>& pieces) { reader.read(pieces); });
  reader.finish();
  if (!input.is_damaged()) return;
  ++damaged_;
  errors_.push_back(fmt::format("{}:{}: damaged or cut off here; the lines before are used",
                                input.path(), reader.number()));
}

Scan Scanner::finish(const Baseline& baseline) {
  for (Event& event : scan_.events) {
    const Shape& shape = shapes_.find(event.shape);
    event.is_unique = shape.rank >= 0 && !shape.is_shared;
    event.is_in_baseline =
        baseline.kinds.contains(event.kind) ||
        (event.severity < Severity::error && baseline.shapes.contains(event.shape));
  }
  return std::move(scan_);
}

Baseline Scanner::as_baseline() const {
  Baseline baseline;
  for (const Event& event : scan_.events) baseline.kinds.insert(event.kind);
  for (const Shape& shape : shapes_.slots()) baseline.shapes.insert(shape.hash);
  return baseline;
}

Baseline read_baseline(const std::vector<std::string>& paths, const Rules& rules,
                       Warnings& warnings) {
  if (paths.empty()) return {};
  Scanner scanner(rules, {}, warnings);
  for (const std::string& path : paths) scanner.read_path(path);
  if (scanner.has_unread()) fail("{}", scanner.errors()[0]);
  for (const std::string& error : scanner.errors()) warnings.add(error);
  Baseline baseline = scanner.as_baseline();
  if (scanner.finish().files.empty()) fail("{}: the baseline has no logs", paths[0]);
  return baseline;
}

}  // namespace sonde::logs
