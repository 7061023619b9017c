#include "logs/read/wording.h"

#include <re2/set.h>

#include <algorithm>
#include <bitset>

#include "base/text.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

// NOLINTNEXTLINE(performance-enum-size)
enum Sign : int {
  kFatalWords,
  kLeaving,
  kErrorWords,
  kLeadingException,
  kException,
  kComplaintWords,
  kHintWords,
  kTolerated,
  kInfo,
  kWarningWords,
  kFrame,
  kEcho,
  kStep,
  kProcess,
  kSigns
};

constexpr const char* kSignPatterns[kSigns] = {
    // kFatalWords
    R"((?i:(?:^|[^-\w])fatal(?:$|[^-\w])|\bpanic(?:ked|:)|\bunrecoverable\b|(?:cannot|can't|unable to) (?:continue|proceed)\b)|致命)",
    // kLeaving
    R"((?i)\b(?:abort(?:ing|ed)?|exiting|quitting|stopping|terminating|giving up|bailing|will (?:now )?(?:exit|stop|abort|terminate))\b)",
    // kErrorWords
    R"(\bERROR\b|\bCRITICAL\b|\bABORT(?:ING|ED)?\b|(?i:^\W*error\b|\berror ?(?:[:!\]]|\(\w|#\d|\[\w)|\berror (?:in|while|on|at|during|when|from|was|has|occurr?ed|detected|encountered|code|\w+ing)\b|\b(?:an|internal|syntax|runtime|input|i/o|read|write|with) error\b|\b(?:because of|due to|with) errors?\b|\b(?:uncaught|unhandled|caught) exception|\bexception (?:occurr?ed|raised|thrown|caught))|错误)",
    // kLeadingException
    R"(^(?:E {2,}|Caused by: )?(?:[\w$]+\.)*(?:(?:[A-Z]\w*(?:Error|Exception)|Exception)(?:\([\w.]+\))?(?::|\s*$)|[A-Z]\w+(?:Error|Exception) (?:in|at|on) ))",
    // kException
    R"([a-zA-Z](?:Error|Exception)(?::\s|\(['"\d])|\bException: )",
    // kComplaintWords
    R"((?i)\b(?:fail(?:ed|ure|s)|can ?not|can't|could ?not|couldn't|unable to|not (?:be )?found|no such|(?:does|do) ?n[o']t exist|invalid|illegal|unrecogni[sz]ed|unsupported|denied|refused|corrupt(?:ed)?|insufficient|not enough|out of (?:range|bounds|memory|space)|not (?:supported|implemented|allowed|permitted|defined|recogni[sz]ed|positive definite)|(?:did ?n[o']t|not) converge|diverged|timed out|unexpected|undefined|unknown (?:option|command|keyword|argument|parameter|type)|no (?:\S+ ){1,3}(?:found|file|available|given|specified|provided)|is missing|missing (?:\w+ )?(?:file|argument|operand|input))\b|^\W*usage:|失败|无法|找不到|不存在)",
    // kHintWords
    R"((?i)\b(?:too (?:many|few|large|small|big|long|short|high|low)|must|exceed(?:s|ed)?|mismatch(?:ed)?|inconsistent|incompatible|incorrect|missing|unknown|wrong|bad|nan|overflow|singular|negative|problem|required|requires|unavailable|not (?:available|match|equal|set|a valid|divisible)|lost|timeout|errors?|exception|unstable|violat\w+|differs?)\b|异常|超时)",
    // kTolerated
    R"((?i)\b(?:ignor(?:ed|ing)|retry(?:ing)?|trying again|fall(?:ing|s)? ?back|continuing|skipp(?:ing|ed)|defaulting|reverting|non-?fatal|harmless|(?:using|going to|trying|use) .{1,60} instead|will (?:be (?:disabled|skipped)|not be (?:used|available)|continue|try|use))\b|忽略|重试)",
    // kInfo
    R"(^.{0,100}?\b(?:INFO|DEBUG)\b|(?i:^\W*(?:info|note|debug|hint|tip)\b ?[:\]]))",
    // kWarningWords
    R"(^.{0,100}?\bWARNING\b|^\W*WARN\b|UCX +WARN\b|(?i:^\W*warn(?:ing)?\b|\bwarning ?[:\]])|[a-z]Warning: |警告)",
    // kFrame
    R"(^\s*(?:(?:frame )?#\d+:? +\S|\[ ?\d+\] +\S|\d+:? +0x[0-9a-f]{6}|\d+ +/\S+\(|@ +(?:0x[0-9a-f]+|\S+ \S+:\d)|at \S+[:(]\S*\d\)?\s*$|at [\w.$<>/]+\(|Error in \S+ \(line \d+\)|\S+\(\S*\+0x[0-9a-f]+\) ?\[0x|\S+ ?\[0x[0-9a-f]+\]\s*$|\S+ +[0-9A-F]{16} +\S|File ".*", line \d+ in ))",
    // kEcho
    R"(^(?:\++ \S|#(?:!/|SBATCH|PBS|BSUB|\$ )|\s*(?:echo|printf|trap) +["'$-]|\s*(?:if|elif) +(?:\[|!)|\s*(?:export|declare -x) \w+=|# [a-zA-Z]))",
    // kStep
    R"((?i:\b(?:step|epoch|iter|iteration|cycle|batch|timestep|episode|round|generation|sweep)s?['"]? ?[:=#\[(]* *\d|loss['"]?[ :=]+-?\d)|^ *(?:Time|t) ?= *\d|(?:^|[\s\[(])\d+ ?/ ?\d+(?:[\s\])]|$)|^[\s|]*(?:[-+]?\d[\d.]*(?:[eEdD][-+]?\d+)?[\s|,]+){2,}[-+]?\d)",
    // kProcess
    R"(ank|RANK|orld|ORLD|Worker)",
};

using Signs = std::bitset<kSigns>;

Signs signs_of(std::string_view message) {
  static const RE2::Set set = [] {
    RE2::Set made(RE2::Latin1, RE2::UNANCHORED);
    for (const char* pattern : kSignPatterns) made.Add(pattern, nullptr);
    made.Compile();
    return made;
  }();
  std::vector<int> hits;
  set.Match({message.data(), message.size()}, &hits);
  Signs signs;
  for (const int hit : hits) signs.set(hit);
  return signs;
}

// Numerical errors, counts of none, settings and file names use the words of failure too.
std::optional<std::string> without_false_alarms(std::string_view message) {
  static const Pattern kFalseAlarm(
      R"((?i)\berr(?:or)?s?\b[^:=]{0,30}[:=]? *[-+]?(?:\d*\.\d+(?:[ed][-+]?\d+)?|\d+e[-+]?\d+)%?(?:[\s,;)]|$))"
      R"(|\b(?:0|no|zero|without|not any) (?:\w+ )?(?:errors?|failures?|failed|missing|problems?|unexpected|invalid)\b)"
      R"(|\b(?:errors?|failed|failures?|fatal|abort|missing|invalid|timeout|error code)\b[\w '"]{0,20}[:=] *(?:0\b|none\b|null\b|false\b|true\b|\[\]|''|""))"
      R"(|^\W*(?:errors?|failed|failures?)\b[^:=]{0,40}[:=] *0\s*$)"
      R"(|\b(?:standard|std|mean|max(?:imum)?|min|rms|rel(?:ative)?|abs(?:olute)?|squared?|l\d|estimated|average|test|train(?:ing)?|val(?:idation)?|residual|total|percent|continuity|statistical|truncation|force|energy)[. ]+errors?\b)"
      R"(|\berrors? (?:rate|estimate|norm|bound|bar|tolerance|handl|file|log|output|path|correct|check|func|analysis|threshold)\w*)"
      R"(|[\w/.-]*[/.=-](?:errors?|fail\w*|fatal|abort)\b[\w/.-]*\w|\b(?:errors?|fail\w*)[/.-]\w+|\bon[ -]error\b|\bif (?:\w+ ){0,5}(?:errors?|fails)\b)");
  if (!kFalseAlarm.find(message)) return std::nullopt;
  std::string text(message);
  RE2::GlobalReplace(&text, kFalseAlarm, " ");
  return text;
}

// ASCII art is made of runs of one letter.
bool has_words(std::string_view message) {
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
  const auto is_pair = [&](char a, char b) {
    const bool is_ideograph = static_cast<uint8_t>(a) >= 0xe3 && static_cast<uint8_t>(a) < 0xf0;
    return is_ideograph || (is_letter(a) && is_letter(b) && a != b);
  };
  return std::ranges::adjacent_find(message, is_pair) != message.end();
}

bool is_border(std::string_view message) {
  static const Pattern kBorder(R"(^\W*(?:[-=*%#!~_+]{16}|(?:\xe2[\x94\x95].){16})[\W_]*$)");
  return kBorder.find(message);
}

bool is_vague(std::string_view message) {
  static const Pattern kVague(
      R"((?i)^(?:[\W\d_]|\w+\.(?:cc?|cpp|h|f90|py):\d+|\b(?:a|an|the|with|on|in|at|by|to|for|of|is|was|has|have|been|due|see|and|now|will|some|one|more|or|please|check|above|below|previous|details|logs?|output|messages?|errors?|fatal|critical|fail(?:ed|ure)?|abort(?:ed|ing)?|abnormal(?:ly)?|exit(?:ed|ing)?|stop(?:ped|ping)?|quitting|terminat(?:ed|ing|ion)|halted|called|occurr?ed|encountered|detected|returned|return|non|zero|nonzero|code|status|job|run|task|step|stage|training|evaluation|simulation|calculation|execution|program|process|application|script|command|pipeline|python|mpi|rank|node|main|ended|finished|unexpectedly)\b)*$)");
  return kVague.find(message);
}

Severity severity_of(const Signs& signs, const Line& line) {
  const bool is_error = signs[kErrorWords] || signs[kException] || line.level == Level::error;
  if (line.is_fatal || signs[kFatalWords] || signs[kLeadingException]) return Severity::fatal;
  if (is_error || signs[kComplaintWords]) {
    if (signs[kTolerated] && !signs[kLeaving]) return Severity::warning;
    return signs[kLeaving] ? Severity::fatal : is_error ? Severity::error : Severity::complaint;
  }
  if (signs[kLeaving]) return signs[kHintWords] ? Severity::error : Severity::hint;
  return signs[kHintWords] ? Severity::hint : Severity::plain;
}

Level level_of(const Signs& signs, const Line& line) {
  static const Pattern kFirstLevel(R"((?i)(error|fatal|exception|info|debug|warn|note))");
  // Some programs log all of their stderr as errors.
  if (line.message.starts_with("INFO:")) return Level::info;
  if (line.level) return *line.level;
  if (!signs[kInfo] && !signs[kWarningWords]) return Level::error;
  // "ERROR: set NCCL_DEBUG=INFO" is an error, and "INFO: error in step 3" is not.
  std::string first;
  kFirstLevel.find(line.message, &first);
  const bool is_path = line.message.find("Warning: ") != std::string_view::npos;
  if (!is_path && !first.empty() && std::string_view("EF").find(first[0]) != std::string_view::npos)
    return Level::error;
  return signs[kWarningWords] ? Level::warning : Level::info;
}

}  // namespace

Wording wording_of(const Line& line) {
  constexpr size_t kLongest = 400;
  const std::string_view message = line.message.substr(0, kLongest);
  Signs signs = signs_of(message);
  Wording wording{.level = level_of(signs, line),
                  .has_words = has_words(message),
                  .is_frame = signs[kFrame],
                  .is_echo = signs[kEcho] && !line.level,
                  .is_step = signs[kStep],
                  .may_name_process = signs[kProcess]};
  wording.is_border = !wording.has_words && is_border(message);
  if (severity_of(signs, line) == Severity::plain || !wording.has_words) return wording;
  if (!signs[kLeadingException]) {
    if (const std::optional<std::string> rest = without_false_alarms(message))
      signs = signs_of(*rest);
  }
  wording.severity = severity_of(signs, line);
  if (wording.level < Level::error) {
    const bool is_notable =
        wording.severity >=
        (wording.level == Level::warning ? Severity::warning : Severity::complaint);
    wording.severity = is_notable ? Severity::warning : Severity::plain;
  }
  wording.is_exception = signs[kLeadingException] || signs[kException];
  wording.is_vague = wording.severity >= Severity::hint && is_vague(message);
  return wording;
}

std::string_view unboxed(std::string_view message) {
  constexpr std::string_view kSides = " \t*|!#%=";
  static const Pattern kArt(R"(^[ \t*|!#%=]*(?:[\\/_|O]{2,} {2,})?)");
  re2::StringPiece rest(message.data(), message.size());
  RE2::Consume(&rest, kArt);
  message = {rest.data(), rest.size()};
  const size_t end = message.find_last_not_of(kSides) + 1;
  const bool has_side = message.substr(end).find_first_of(" \t") != std::string_view::npos;
  return has_side ? message.substr(0, std::min(message.find_first_of(" \t", end), message.size()))
                  : message;
}

}  // namespace sonde::logs
