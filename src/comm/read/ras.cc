#include "comm/read/ras.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::comm {
namespace {

constexpr size_t kLargestAnswers = size_t{64} << 20;

// What follows `label`; empty if it is not there.
std::string_view after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  return at == std::string_view::npos ? "" : line.substr(at + label.size());
}

std::string_view before(std::string_view line, std::string_view label) {
  return line.substr(0, line.find(label));
}

// A line says what is so of one rank, or of some that the next lines list.
class AnswerReader {
 public:
  void read(std::string_view line) {
    const bool is_heading = !line.empty() && line[0] != ' ';
    if (is_heading || line.find("ranks have different") != std::string_view::npos) close_counts();
    if (is_heading) return read_heading(line);
    if (const std::string_view what = after(line, "ranks have different ");
        what.ends_with(" operation counts")) {
      common_ = {.kind = RasFact::behind, .text = std::string(before(what, " operation"))};
    } else if (!what.empty()) {
      common_.reset();
    }
    if (!common_) return;
    if (std::string_view number = after(line, "launched up to operation "); !number.empty())
      common_->count = take_integer(number).value_or(0);
    if (line.find("not launched any") != std::string_view::npos) common_->count = 0;
    if (const std::string_view error = after(line, " reported "); !error.empty())
      common_->text = before(error, " -- ");
    most_ = std::max(most_, common_->count);
    read_process(line);
  }

  std::set<RasFact> finish() {
    close_counts();
    return std::move(facts_);
  }

 private:
  // "#0-0 (d6dfe2b2e9a3c1f0) MISMATCH", or "DEAD".
  void read_heading(std::string_view line) {
    communicator_ = before(after(line, "("), ")");
    common_.reset();
    if (line.ends_with("INCOMPLETE") || line == "DEAD") common_ = {RasFact::unreachable};
    if (line.ends_with(" ERROR")) common_ = {RasFact::error};
  }

  void read_process(std::string_view line) {
    std::string_view rest =
        after(line, line.starts_with("  Process ") ? "Process " : "by process ");
    const std::optional<int64_t> pid = take_integer(rest);
    if (!pid || !take_prefix(rest, " on node ")) return;
    RasFact fact = *common_;
    fact.pid = *pid;
    fact.address = take_word(rest);
    if (fact.kind != RasFact::unreachable) fact.communicator = communicator_;
    if (fact.kind == RasFact::behind) return counts_.push_back(std::move(fact));
    facts_.insert(std::move(fact));
  }

  void close_counts() {
    for (RasFact& fact : std::exchange(counts_, {})) {
      fact.most = most_;
      if (fact.count < most_) facts_.insert(std::move(fact));
    }
    most_ = 0;
  }

  std::string communicator_;
  std::optional<RasFact> common_;
  std::vector<RasFact> counts_;
  int64_t most_ = 0;
  std::set<RasFact> facts_;
};

}  // namespace

std::set<RasFact> parse_ras(std::string_view answers) {
  std::vector<AnswerReader> readers;
  for (const std::string_view line : split_lines(answers)) {
    if (line.starts_with("NCCL version ") || line.starts_with("RCCL version "))
      readers.emplace_back();
    if (!readers.empty()) readers.back().read(line);
  }
  if (readers.size() < 2) return {};
  std::set<RasFact> lasting = readers[0].finish();
  for (AnswerReader& reader : std::span(readers).subspan(1)) {
    const std::set<RasFact> facts = reader.finish();
    std::erase_if(lasting, [&](const RasFact& fact) { return !facts.contains(fact); });
  }
  return lasting;
}

RasStatus read_ras(const File& file) {
  return {file.name(), parse_ras(as_text(file.read(kLargestAnswers).bytes))};
}

}  // namespace sonde::comm
