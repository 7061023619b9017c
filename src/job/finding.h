// One fact about a job. Findings are all that a model hands to the verdict.
#pragma once

#include "job/message.h"

namespace sonde::job {

enum class Kind : uint8_t {
#define KIND(name, kind_class) name,
#include "job/kinds.def"
#undef KIND
};

enum class KindClass : uint8_t {
  state,
  order,
  end,
  position,  // Within this class, an earlier kind is the more telling.
  wait,
  printed,
  hardware,
  remark,
  conclusion,
};

KindClass class_of(Kind kind);
std::string kind_name(Kind kind);  // "waits-in-collective"
std::vector<Kind> all_kinds();

struct ProcessId {
  std::string host;
  int64_t pid = 0;

  auto operator<=>(const ProcessId&) const = default;
};

// With nothing set, the job as a whole.
struct Subject {
  RankSet ranks;
  std::string host;
  std::optional<int64_t> pid;
  std::string program;
  bool is_helper = false;  // A child of the rank, such as a DataLoader's worker.
  std::optional<int64_t> thread;
  std::optional<int64_t> device;
  int64_t processes = 1;  // How many without a rank it stands for.
};

// A variable that a line of the source names.
struct Value {
  std::string name;
  std::string type;
  std::optional<std::string> text;  // Absent if it is optimized out.
};

// The innermost place in the user's own code, and what was called there.
struct Site {
  std::string function;
  std::string file;
  int64_t line = 0;
  std::string callee;
  bool is_users = true;  // False if the stack has none of the user's code, and this is the nearest.
  std::vector<Value> values;

  bool is_known() const { return !function.empty() || line != 0; }
  bool is_in_users_code() const { return is_known() && is_users; }
};

// Whom a subject needs in order to go on.
struct Awaited {
  // Empty if it is not known which of the others it needs, as from a stack.
  RankSet ranks;
  std::optional<ProcessId> process;
  bool needs_all = true;  // Otherwise any one of `ranks` would do.

  bool is_known() const { return !ranks.empty() || process; }
};

// Times are on the wall clock of the subject's host.
struct Interval {
  std::optional<int64_t> begin_ns;  // Since when it has lasted, where that is known.
  std::optional<int64_t> end_ns;    // When it happened, or was last seen.
  std::optional<int64_t> attempt;   // From 0.

  int64_t duration_ns() const { return begin_ns && end_ns ? *end_ns - *begin_ns : 0; }
};

enum class Basis : uint8_t {
  recorded,  // By sonde, a runtime's recorder or the kernel.
  inferred,  // From records.
  printed,   // By the job.
};

struct Source {
  std::string file;
  int64_t line = 0;
};

constexpr bool is_missing_part(Kind kind) {
  return kind >= Kind::nodes_missing && kind <= Kind::tasks_missing;
}

// Its text is a whole sentence, and does not follow its subject.
constexpr bool has_own_sentence(Kind kind) {
  return is_missing_part(kind) || kind == Kind::values_differ;
}

struct Finding {
  Kind kind = {};
  Subject subject;
  std::vector<Argument> arguments;
  Site site;
  Awaited waits_for;
  Interval when;
  Basis basis = Basis::recorded;
  Source source;

  // Of a wait: what is done, the same in every library and language, such as "allreduce".
  std::string operation;
  // Findings of one kind with the same signature are the same but for their subject. Where it is
  // empty, their arguments and sites are compared.
  std::string signature;

  // Of a printed error: a later one of its writer shows that it was handled.
  bool is_superseded = false;
  // Of a printed error: when the job printed again, after a pause.
  std::optional<int64_t> resumed_ns;

  KindClass kind_class() const { return class_of(kind); }
  // The argument of that name, if it is of that type.
  template <typename T>
  const T* argument(std::string_view name) const {
    for (const Argument& own : arguments) {
      if (own.name == name) return std::get_if<T>(&own.value);
    }
    return nullptr;
  }
  // Whether that argument is there, and is a message.
  bool has_message(std::string_view name) const {
    const auto* messages = argument<std::vector<Message>>(name);
    return messages != nullptr && !messages->empty();
  }
};

// The same for findings that differ only in who they are about.
std::string likeness(const Finding& finding);

// "main at job.c:12".
Message site_message(const Site& site);

// "rank 2 on node07", "a child of rank 1", "the job".
Message subject_message(const Subject& subject);

// What is said of the subject, without it: "is stuck in main at job.c:12".
Message predicate_message(const Finding& finding);

// The whole sentence.
Message sentence_message(const Finding& finding);

// What to do if this is the cause; without a key if there is nothing to say.
Message advice_message(const Finding& finding);

}  // namespace sonde::job
