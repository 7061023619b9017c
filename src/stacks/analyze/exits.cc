#include "stacks/analyze/exits.h"

#include "base/text.h"
#include "stacks/analyze/circumstances.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/site.h"
#include "stacks/names.h"

namespace sonde::stacks {
namespace {

using record::Reason;

bool has_users_frame(const Process& exit) {
  const Thread& thread = telling_thread(exit);
  return first_frame_of(exit, thread, job::Owner::user) < thread.frames.size();
}

// `own` are one process's, in their order. A program may catch SystemExit and go on.
const Process* most_telling(std::span<const Process* const> own) {
  constexpr int64_t kLongestShutdownNs = 120'000'000'000;
  constexpr int64_t kRightAfterNs = 10'000'000'000;
  const Process* last = own.back();
  // A forked worker exits with its parent's frames still on its stack.
  for (auto exit = own.rbegin();
       exit != own.rend() && *last->time_ns - *(*exit)->time_ns < kRightAfterNs; ++exit) {
    if ((*exit)->failure->reason == Reason::uncaught_exception) return *exit;
  }
  for (auto exit = own.rbegin(); exit != own.rend(); ++exit) {
    const Failure& failure = *(*exit)->failure;
    const bool was_caught =
        failure.reason == Reason::exit_requested &&
        ((failure.status != (last->failure->status & 0xff) && last->failure->status != 0) ||
         *last->time_ns - *(*exit)->time_ns > kLongestShutdownNs);
    if (failure.reason == Reason::uncaught_exception || (!was_caught && has_users_frame(**exit)))
      return *exit;
  }
  // The first request is the program's own, and later ones only pass it on.
  const bool is_passed_on =
      own.size() > 1 && own[own.size() - 2]->failure->status == (last->failure->status & 0xff);
  return is_passed_on ? own[own.size() - 2] : last;
}

// "Fortran runtime error: ...", without the place that stands before it.
std::string fortran_message(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(trim(text));
  std::string_view message = lines.empty() ? "" : trim(lines.back());
  if (message.starts_with("In file '") && message.find(": ") != message.npos)
    message.remove_prefix(message.find(": ") + 2);
  if (message.starts_with("Fortran runtime warning")) return {};
  take_prefix(message, "Fortran runtime error: ");
  return shortened(message, 300);
}

// The exit status of Open MPI's fatal errors is their class, and MPICH's code has it in its low
// bits.
std::string_view mpi_error_class(const Process& exit, int32_t code) {
  const bool is_mpich = exit.failure->words_of(LastWords::mpi_launcher) != nullptr;
  int32_t number = is_mpich ? code & 127 : code;
  return (is_mpich ? job::kMpichErrors : job::kOpenMpiErrors).find([&](std::string_view) {
    return --number == 0;
  });
}

// Its checks are called from the user's code, and have its name in theirs.
std::string sanitizer_name(const Process& exit) {
  constexpr std::pair<std::string_view, const char*> kNames[] = {
      {"ubsan", "UndefinedBehaviorSanitizer"},
      {"lsan", "LeakSanitizer"},
      {"tsan", "ThreadSanitizer"},
      {"msan", "MemorySanitizer"},
      {"asan", "AddressSanitizer"}};
  for (const auto& [mark, name] : kNames) {
    const auto is_marked = [&](const Frame& frame) {
      const std::string& function = frame.levels->back().function;
      return function.starts_with("__" + std::string(mark)) ||
             (frame.module >= 0 &&
              base_name(exit.modules[frame.module].path).starts_with("lib" + std::string(mark)));
    };
    if (std::ranges::any_of(exit.threads[0].frames, is_marked)) return name;
  }
  return {};
}

// "add overflow", from __ubsan_handle_add_overflow_abort.
std::string failed_check(const Process& exit) {
  for (const Frame& frame : exit.threads[0].frames) {
    std::string_view name = frame.levels->back().function;
    if (name.find("__ubsan_handle_") == name.npos) continue;
    name.remove_prefix(name.find("__ubsan_handle_") + 15);
    std::string words(
        name.substr(0, std::min({name.find("_abort"), name.find("_v1"), name.find('(')})));
    std::ranges::replace(words, '_', ' ');
    return words;
  }
  return {};
}

void describe_exception(const Process& exit, const Exception& exception, Finding& finding) {
  finding.kind = Kind::raised;
  const job::Site place_of_exit = site_of(exit, exit.threads[0]);
  std::vector<job::Message> chain = chain_messages(exit);
  if (exit.failure->exceptions[0].link != Exception::uncaught && place_of_exit.is_in_users_code()) {
    chain.push_back({"chain.exit",
                     {{"status", int64_t{exit.failure->status & 0xff}},
                      {"site", job::nested(site_message(place_of_exit))}}});
  }
  finding.arguments.push_back({"exception", exception_text(exception)});
  finding.arguments.push_back({"chain", std::move(chain)});
  const auto is_communication = [](const Frame& frame) {
    return frame.levels->back().file.find("/distributed/") != std::string::npos;
  };
  if (find_wait(exit, exception.traceback) ||
      std::ranges::any_of(std::span(exception.traceback.frames)
                              .first(first_frame_of(exit, exception.traceback, job::Owner::user)),
                          is_communication))
    finding.arguments.push_back({"in_communication", int64_t{1}});
  if (is_relaying(exception)) finding.arguments.push_back({"relays", int64_t{1}});
}

void describe_call(const Process& exit, const Wait& wait, Finding& finding) {
  finding.kind = wait.kind == WaitKind::abort ? Kind::called_abort : Kind::exited_in_call;
  finding.arguments.push_back({"call", wait.call});
  const std::string_view error =
      wait.call.starts_with("MPI") ? mpi_error_class(exit, exit.failure->status) : "";
  if (finding.kind == Kind::called_abort || error.empty()) return;
  finding.arguments.push_back({"class", "MPI_ERR_" + std::string(error)});
  const job::Message meaning{"mpi-error." + lower_case(error)};
  if (job::kOwnMpiErrors.has(error)) finding.arguments.push_back({"mistake", job::nested(meaning)});
}

// Any of MPI's functions, and not only those that wait.
Wait failed_call(const Process& exit) {
  const Thread& thread = exit.threads[0];
  if (Wait wait = find_wait(exit, thread); wait.kind >= WaitKind::message) return wait;
  const size_t user = first_frame_of(exit, thread, job::Owner::user);
  std::string_view name = user > 0 && user < thread.frames.size()
                              ? thread.frames[user - 1].levels->back().function
                              : std::string_view();
  if (name.starts_with("PMPI_")) name.remove_prefix(1);
  if (name.starts_with("MPI_")) return {WaitKind::message, std::string(name)};
  return {};
}

}  // namespace

void keep_telling_exits(std::vector<Process>& exits) {
  std::map<std::string, std::vector<const Process*>> by_file;
  for (const Process& exit : exits) {
    if (exit.has_stacks() || telling_exception(exit) != nullptr)
      by_file[exit.source].push_back(&exit);
  }
  std::vector<bool> is_kept(exits.size());
  for (const auto& [file, own] : by_file) is_kept[most_telling(own) - exits.data()] = true;
  std::erase_if(exits, [&](const Process& exit) { return !is_kept[&exit - exits.data()]; });
}

Finding exit_finding(const Process& process, const Process& exit) {
  const Failure& failure = *exit.failure;
  const Exception* exception = telling_exception(exit);
  Finding finding = finding_about(process, Kind::exited, &exit.threads[0]);
  finding.when.end_ns = exit.time_ns;
  finding.source = {exit.source};
  finding.site = site_of(exit, telling_thread(exit));
  finding.arguments = circumstance_arguments(exit);
  const int64_t status = failure.status != 0 ? failure.status : process.exit_status.value_or(1);
  const Wait call = failed_call(exit);
  finding.arguments.push_back({"status", call.kind == WaitKind::abort ? status : status & 0xff});
  if (const LastWords* report = failure.words_of(LastWords::sanitizer)) {
    finding.kind = Kind::sanitizer_error;
    finding.arguments.insert(finding.arguments.end(),
                             {{"sanitizer", sanitizer_name(exit)},
                              {"error", report->text.empty() ? failed_check(exit) : report->text}});
    if (!finding.site.is_in_users_code()) finding.site = {};
  } else if (failure.words_of(LastWords::own_kill) != nullptr && exception == nullptr) {
    finding.kind = Kind::sigkilled;
  } else if (exception != nullptr && exception->language == Exception::python) {
    describe_exception(exit, *exception, finding);
  } else if (call) {
    describe_call(exit, call, finding);
  } else if (!finding.site.is_in_users_code()) {
    finding.site = {};
  }
  if (exception != nullptr && exception->language == Exception::cpp)
    finding.arguments.push_back({"exception", exception_text(*exception)});
  if (const LastWords* words = failure.words_of(LastWords::python))
    finding.arguments.push_back({"words", shortened(trim(words->text), 300)});
  if (const LastWords* words = failure.words_of(LastWords::fortran))
    finding.arguments.push_back({"words", fortran_message(words->text)});
  return finding;
}

bool is_workers_failure(const Process& exit) {
  const std::vector<Exception>& chain = exit.failure->exceptions;
  return !chain.empty() && !chain[0].traceback.frames.empty() &&
         chain[0].traceback.frames.back().levels->back().file.find("multiprocessing/") !=
             std::string::npos;
}

}  // namespace sonde::stacks
