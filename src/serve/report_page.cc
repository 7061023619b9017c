#include "serve/report_page.h"

#include <set>

#include "base/json.h"
#include "base/terminal.h"
#include "serve/assets.h"
#include "serve/pages/routes.h"
#include "trace/analyze/summary_cache.h"
#include "trace/write/summary_json.h"
#include "verdict/overview/rank_states.h"

namespace sonde::serve {
namespace {

// Asks what the page would ask. viewer/src/api/offline.ts finds the answers again.
class Answers {
 public:
  Answers(Evidence& evidence, Evidence* baseline) : evidence_(evidence), baseline_(baseline) {}

  Json collect() {
    for (const char* language : {"en", "zh"}) {
      ask("overview", {{{"lang", language}}});
      ask("stacks", {{{"lang", language}}});
    }
    for (const char* route : {"communication", "memory", "logs"}) ask(route, {});
    ask_flame({});
    ask("flame", {{{"memory", "1"}}});
    add_ranks();
    add_summary();
    return {
        {"answers", std::move(answers_)}, {"sources", source_excerpts()}, {"logs", log_excerpts()}};
  }

 private:
  void ask(std::string_view name, const Query& query) {
    std::string key(name);
    for (const auto& [parameter, value] : query.values)
      key += fmt::format(" {}={}", parameter, value);
    try {
      const auto* route = std::ranges::find(kPageRoutes, name, &PageRoute::name);
      note_places(answers_[key]["result"] =
                      Json::parse(route->answer(query.has("run") ? *baseline_ : evidence_, query)));
    } catch (const Error& error) {
      answers_[key] = {{"error", error.what()}};
    }
  }

  // The baseline is run 1.
  void ask_flame(Query query) {
    ask("flame", query);
    query.values.emplace("run", "1");
    if (baseline_ != nullptr) ask("flame", query);
  }

  // Of each table, the first rows.
  void add_summary() try {
    constexpr size_t kMostRows = 200;
    if (evidence_.run().traces().empty()) return;
    trace::Timeline timeline(evidence_.run().traces());
    Json summary = Json::parse(
        summary_json(cached_summary(timeline, [&] { return summarize(timeline.store(), {}); })));
    for (const auto& [name, rows] : summary.items()) {
      if (!rows.is_array() || rows.size() <= kMostRows || name == "warnings") continue;
      summary["warnings"].push_back(
          fmt::format("this report has the first {} of {} {}", kMostRows, rows.size(), name));
      rows.erase(rows.begin() + kMostRows, rows.end());
    }
    answers_["summary"]["result"] = std::move(summary);
  } catch (const Error& error) {
    print_warning(error.what());
  }

  // The suspects first, then one of each group that the verdict names, then the lowest.
  void add_ranks() {
    constexpr size_t kMostRanks = 32;
    constexpr size_t kMostCompared = 2;
    const verdict::Verdict& verdict = evidence_.verdict();
    std::vector<int64_t> ranks;
    const auto add = [&](int64_t rank, size_t most) {
      if (ranks.size() < most && std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
    };
    verdict::culprits_of(verdict).for_each([&](int64_t rank) { add(rank, kMostRanks / 4); });
    if (verdict.slow)
      verdict.slow->ranks.for_each([&](int64_t rank) { add(rank, kMostRanks / 4); });
    std::set<std::string> compared;
    for (size_t i = 0; i < std::min(ranks.size(), kMostCompared); ++i)
      compared.insert(std::to_string(ranks[i]));
    if (verdict.slow && !verdict.slow->ranks.empty()) compared.insert(verdict.slow->ranks.text());
    for (const std::string& set : compared) {
      ask_flame({{{"ranks", set}}});
      ask("flame", {{{"ranks", set}, {"others", "1"}}});
    }
    for (const auto* list : {&verdict.causes, &verdict.victims, &verdict.context}) {
      for (const job::Finding& finding : *list) {
        if (!finding.subject.ranks.empty()) add(finding.subject.ranks.first(), kMostRanks);
      }
    }
    evidence_.run().roster().ranks.for_each([&](int64_t rank) { add(rank, kMostRanks); });
    for (const int64_t rank : ranks) ask("rank", {{{"rank", std::to_string(rank)}}});
  }

  void note_places(const Json& value) {
    for (const char* key : {"file", "log"}) {
      if (value.contains(key) && value[key].is_string() && value.value("line", Json()).is_number())
        places_[value[key]].insert(value["line"].get<int64_t>());
    }
    if (value.is_structured())
      std::ranges::for_each(value, [&](const Json& part) { note_places(part); });
  }

  // By file: whether it has changed, and its lines by their numbers.
  Json source_excerpts() {
    constexpr int64_t kAround = 5;
    Json excerpts = Json::object();
    for (const auto& [file, numbers] : places_) try {
        if (is_log(file)) continue;
        const Json source = Json::parse(source_of(evidence_, {{{"file", file}}}));
        const std::vector<std::string_view> lines =
            split_lines(source["text"].get_ref<const std::string&>());
        Json& excerpt =
            excerpts[file] = {{"changed", source["changed"]}, {"lines", Json::object()}};
        for (const int64_t number : numbers) {
          for (int64_t at = std::max<int64_t>(number - kAround, 1);
               at <= std::min(number + kAround, std::ssize(lines)); ++at)
            excerpt["lines"][std::to_string(at)] = lines[at - 1];
        }
      } catch (const Error& error) {
        excerpts[file] = {{"error", error.what()}};
      }
    return excerpts;
  }

  bool is_log(const std::string& file) const {
    return std::ranges::count(evidence_.run().log_files(), file, &File::name) > 0;
  }

  // By file: answers of `lines`, the last of which is its end. Each costs a reading of the file, so
  // the verdict's own lines come first.
  Json log_excerpts() {
    constexpr size_t kMostExcerpts = 40;
    constexpr int64_t kAround = 30;
    std::vector<job::Source> wanted;
    for (const auto* list : {&evidence_.verdict().causes, &evidence_.verdict().victims}) {
      for (const job::Finding& finding : *list) wanted.push_back(finding.source);
    }
    for (const auto& [file, numbers] : places_) {
      for (const int64_t number : numbers) wanted.push_back({file, number});
    }
    Json excerpts = Json::object();
    std::vector<job::Source> taken;
    for (const job::Source& place : wanted) {
      const auto covers = [&](const job::Source& other) {
        return other.file == place.file && std::abs(other.line - place.line) < kAround;
      };
      if (taken.size() == kMostExcerpts || place.line == 0 || !is_log(place.file) ||
          std::ranges::any_of(taken, covers))
        continue;
      taken.push_back(place);
      add_lines(excerpts, {{{"file", place.file},
                            {"first", std::to_string(place.line - kAround)},
                            {"count", std::to_string(2 * kAround + 1)}}});
    }
    for (size_t i = 0; const File& file : evidence_.run().log_files()) {
      if (++i <= kMostExcerpts)
        add_lines(excerpts, {{{"file", file.name()}, {"end", "1"}, {"count", "100"}}});
    }
    return excerpts;
  }

  void add_lines(Json& excerpts, const Query& query) try {
    Json lines = Json::parse(log_lines(evidence_, query));
    excerpts[query.text("file")].push_back(std::move(lines));
  } catch (const Error& error) {
    print_warning(error.what());
  }

  Evidence& evidence_;
  Evidence* baseline_;
  Json answers_;
  std::map<std::string, std::set<int64_t>> places_;
};

}  // namespace

// The policy lets the page fetch nothing.
std::string report_page(Evidence& evidence, Evidence* baseline, job::Language language) {
  Json data = Answers(evidence, baseline).collect();
  data.update({{"name", evidence.name()},
               {"baseline", baseline != nullptr ? Json(baseline->name()) : Json()},
               {"language", language == job::Language::chinese ? "zh" : "en"}});
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<title>sonde</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<noscript>This report needs JavaScript. It fetches nothing.</noscript>
<script id="report" type="application/json">{}</script>
<script>{}</script>
)",
                     page_style(), script_safe(dump(data)), page_script());
}

}  // namespace sonde::serve
