#include "verdict/write/text.h"

#include "base/text.h"
#include "stacks/analyze/findings.h"
#include "stacks/write/stack_text.h"

namespace sonde::verdict {
namespace {

constexpr size_t kMostVictims = 3;
constexpr size_t kMostNotes = 2;

std::string paragraph(std::string_view text, size_t width, std::string_view first_indent = "  ") {
  std::string lines;
  for (const std::string& line : wrapped(printable(text), width - 4))
    lines.append(lines.empty() ? first_indent : "    ").append(line) += '\n';
  return lines;
}

// Empty if the finding has no stack.
std::string stack_part(const Run& run, const Finding& finding, const TextOptions& options) {
  const auto [process, thread] = stacks::stack_of(run.stacks(), finding);
  if (thread == nullptr || !finding.site.is_known()) return {};
  job::Subject subject = finding.subject;
  subject.ranks =
      RankSet::of(subject.ranks.empty() ? std::nullopt : std::optional(subject.ranks.first()));
  if (process->rank) subject.ranks = {*process->rank};
  subject.processes = 1;
  const char* key = process->source.ends_with(record::kLaunchesSuffix) ? "title.launch"
                    : process->device_fault != nullptr                 ? "title.device-stack"
                                                                       : "title.stack";
  const Message title{key, {{"subject", job::nested(subject_message(subject))}}};
  return options.style.strong(job::render(title, options.language)) + '\n' +
         short_stack_text(*process, *thread, {options.style, false, options.sysroot}) + '\n';
}

bool is_of_culprit(const Finding& finding, const Verdict& verdict) {
  return std::ranges::any_of(verdict.causes, [&](const Finding& cause) {
    return cause.subject.ranks.intersects(finding.subject.ranks) ||
           (cause.subject.ranks.empty() &&
            cause.subject.pid.value_or(finding.subject.pid.value_or(0)) == finding.subject.pid);
  });
}

// That of the first cause which has one, and that of the launch of the culprit's kernel.
std::string stacks_part(const Run& run, const Verdict& verdict, const TextOptions& options) {
  std::string text;
  for (const Finding& cause : verdict.causes) {
    if (text.empty()) text = stack_part(run, cause, options);
  }
  for (const std::vector<Finding>* findings : {&verdict.causes, &verdict.context}) {
    const auto launch = std::ranges::find_if(*findings, [&](const Finding& finding) {
      return (finding.kind == Kind::kernel_launched || finding.kind == Kind::kernel_unfinished ||
              finding.kind == Kind::kernels_pending) &&
             is_of_culprit(finding, verdict);
    });
    if (launch != findings->end()) return text + stack_part(run, *launch, options);
  }
  return text;
}

// Without a culprit, where the job stood is the most useful thing to say.
bool belongs_in_verdict(const Finding& finding, const Verdict& verdict) {
  const bool has_stack_cause = !verdict.causes.empty() && verdict.causes[0].site.is_known();
  if (finding.kind_class() == KindClass::position && finding.kind != Kind::finished)
    return finding.kind == Kind::unheard ? verdict.outcome == Outcome::hang
                                         : !has_stack_cause && verdict.rank == std::nullopt;
  if (finding.kind == Kind::kernel_launched || finding.kind == Kind::kernels_pending)
    return is_of_culprit(finding, verdict);
  if (finding.kind == Kind::crashed && !verdict.causes.empty() &&
      verdict.causes[0].kind == Kind::kernel_faulted)
    return true;
  if (finding.kind == Kind::values_differ)
    return verdict.rank ? finding.subject.ranks.contains(*verdict.rank) ||
                              *finding.argument<int64_t>("is_pair") != 0
                        : verdict.outcome == Outcome::hang;
  if (finding.kind == Kind::crashed || finding.kind == Kind::worker_failed ||
      finding.kind == Kind::thread_failed || finding.kind == Kind::aborted ||
      finding.kind == Kind::kernel_faulted)
    return verdict.outcome == Outcome::ok;
  return is_missing_part(finding.kind) || finding.kind_class() == KindClass::hardware ||
         finding.kind == Kind::device_kernel_fault || finding.kind == Kind::device_faulty ||
         finding.kind == Kind::timeout_order ||
         (finding.kind == Kind::termination_order && verdict.outcome == Outcome::hang) ||
         finding.kind == Kind::kernel_unfinished || finding.kind == Kind::kernel_fault_ignored ||
         finding.kind == Kind::oom_kill ||
         (finding.kind == Kind::no_oom_kill && verdict.causes[0].kind_class() == KindClass::end);
}

std::string title(const Verdict& verdict, const TextOptions& options) {
  const std::string text = title_of(verdict, options.language);
  return (verdict.outcome == Outcome::ok ? options.style.strong(text) : options.style.alarm(text)) +
         '\n';
}

}  // namespace

std::string verdict_text(const Run& run, const Verdict& verdict, const TextOptions& options) {
  const Sentences all = sentences_of(verdict, options.language);
  std::vector<Statement> lines = all.summary;
  std::vector<Statement> evidence;
  for (size_t i = 0; i < all.victims.size(); ++i)
    (i < kMostVictims ? lines : evidence).push_back(all.victims[i]);
  for (size_t i = 0, notes = 0; i < all.context.size(); ++i) {
    const bool is_note = i < verdict.context.size() &&
                         belongs_in_verdict(verdict.context[i], verdict) && ++notes <= kMostNotes;
    (is_note ? lines : evidence).push_back(all.context[i]);
  }
  lines.insert(lines.end(), all.remarks.begin(), all.remarks.end());
  for (const Statement& advice : all.advice)
    lines.push_back({job::render({"title.advice", {{"advice", advice.text}}}, options.language)});

  std::string text;
  if (options.with_evidence && !evidence.empty()) {
    text = options.style.strong(job::render({"title.evidence"}, options.language)) + '\n';
    for (const Statement& line : evidence) text += paragraph(line.text, options.width, "  - ");
    text += '\n';
  }
  text += stacks_part(run, verdict, options) + title(verdict, options);
  for (const Statement& line : lines) text += paragraph(line.text, options.width);
  const bool has_stacks =
      !run.stacks().groups.empty() || !run.stacks().exits.empty() || !run.stacks().members.empty();
  const char* hint = !options.with_evidence ? (has_stacks ? "hint.both" : "hint.report")
                     : has_stacks           ? "hint.stacks"
                                            : nullptr;
  if (hint != nullptr && !options.more.empty())
    text += "  " +
            options.style.faint(job::render({hint, {{"paths", options.more}}}, options.language)) +
            '\n';
  return text;
}

}  // namespace sonde::verdict
