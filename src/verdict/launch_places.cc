#include "verdict/launch_places.h"

#include "base/text.h"
#include "stacks/analyze/site.h"
#include "stacks/device_fault.h"
#include "symbols/demangle.h"

namespace sonde::verdict {
namespace {

bool is_stub(std::string_view function) {
  constexpr job::Words kParts = "__device_stub_ cudaLaunchKernel cudaLaunchCooperativeKernel";
  return kParts.occur_in(function);
}

// A function of the host may overload the kernel's name. An inlined stub has no scope in its name.
bool is_kernel(const std::string& function, std::string_view kernel) {
  if (function.find('(') != std::string::npos) return function == symbols::demangle(kernel);
  return ("::" + stacks::kernel_title(kernel)).ends_with("::" + function);
}

// Drops the frames that a compiler has put between a <<<launch>>> and the runtime. The outermost of
// them has the kernel's own name and line.
void drop_launch_stubs(stacks::Thread& thread, std::string_view kernel) {
  bool has_seen_kernel = kernel.empty();
  const auto is_callers = [&](const stacks::Level& level) {
    if (level.language == "python") return true;
    if (is_stub(level.function)) return false;
    return std::exchange(has_seen_kernel, true) || !is_kernel(level.function, kernel);
  };
  auto frame = thread.frames.begin();
  for (; frame != thread.frames.end(); ++frame) {
    const auto first = std::ranges::find_if(*frame->levels, is_callers);
    if (first == frame->levels->end()) continue;
    frame->levels = std::make_shared<const stacks::Levels>(first, frame->levels->end());
    break;
  }
  thread.frames.erase(thread.frames.begin(), frame);
}

// A kernel of OpenCL or of Ascend has no stub, and its caller may well have its name.
bool has_stubs(const stacks::LaunchRecord& record) {
  using record::launches::Runtime;
  return std::ranges::any_of(record.launches(), [](const Launch& launch) {
    return launch.runtime == Runtime::cuda || launch.runtime == Runtime::hip;
  });
}

bool is_same_line(const job::Site& a, const job::Site& b) {
  return a.line == b.line && a.file == b.file;
}

// The launch's own place, and then each line of the user's that led there.
std::vector<job::Site> callers_of(const stacks::Process& stack) {
  const stacks::Thread& thread = stack.threads[0];
  std::vector<job::Site> chain = {stacks::site_of(stack, thread)};
  for (const stacks::Frame& frame : thread.frames) {
    for (const stacks::Level& level : *frame.levels) {
      const job::Site site{stacks::kernel_title(level.function), level.file, level.line};
      if (level.line != 0 && stacks::owner_of(stack, frame, level) == job::Owner::user &&
          !is_same_line(site, chain.back()))
        chain.push_back(site);
    }
  }
  return chain;
}

// The outermost line that it takes to tell `own` from those that start as it does; 0 if none.
size_t telling_caller(const std::vector<job::Site>& own,
                      std::span<const std::vector<job::Site>> all) {
  size_t telling = 0;
  for (const std::vector<job::Site>& other : all) {
    const auto differs = std::ranges::mismatch(own, other, is_same_line).in1;
    if (differs != own.end()) telling = std::max<size_t>(telling, differs - own.begin());
  }
  return telling;
}

}  // namespace

stacks::Process LaunchPlaces::stack_of(uint32_t site) const {
  return stack_of(site, record_.kernel_of(site));
}

stacks::Process LaunchPlaces::stack_of(uint32_t site, std::string_view kernel) const {
  stacks::Process stack = record_.stack_of(site);
  if (owner_ != nullptr) {
    stack.program = owner_->program;
    stack.start_ns = owner_->start_ns;
  }
  stacks::Process* const list = &stack;
  resolver_.resolve({&list, 1});
  if (has_stubs(record_)) drop_launch_stubs(stack.threads[0], kernel);
  return stack;
}

std::vector<job::Message> LaunchPlaces::launch_messages(std::span<const uint32_t> sites) const {
  std::vector<std::vector<job::Site>> chains;
  for (const uint32_t site : sites) chains.push_back(callers_of(stack_of(site)));
  std::vector<job::Message> messages;
  for (size_t i = 0; i < sites.size(); ++i) {
    const std::string_view kernel = record_.kernel_of(sites[i]);
    const size_t caller = telling_caller(chains[i], chains);
    messages.push_back(
        {kernel.empty() ? "launch.call" : "launch.kernel",
         {{"kernel", stacks::kernel_title(kernel)},
          {"call", std::string(record_.call_of(sites[i]))},
          {"site", job::nested(site_message(chains[i][0]))},
          {"caller", job::nested(caller > 0 ? site_message(chains[i][caller]) : job::Message())}}});
  }
  return messages;
}

job::Message LaunchPlaces::list_message(const LaunchSuspects& suspects) const {
  constexpr size_t kLongestList = 4;
  std::vector<job::Message> parts;
  if (suspects.sites.size() <= kLongestList) {
    parts = launch_messages(suspects.sites);
  } else {
    const std::vector<job::Message> ends =
        launch_messages(std::array{suspects.launches.front().site, suspects.launches.back().site});
    parts = {{"launches.span", {{"first", job::nested(ends[0])}, {"last", job::nested(ends[1])}}}};
  }
  return {suspects.is_partial ? "launches.at-least" : "launches.exactly",
          {{"launches", std::ssize(suspects.launches)}, {"list", std::move(parts)}}};
}

// If a launch returned the code, it is the last one on record.
job::Message LaunchPlaces::notice_message() const {
  const uint32_t site = record_.header().notice.site;
  std::string_view call = record_.call_of(site);
  if (call.empty()) return {};
  take_prefix(call, "__");
  const bool is_launch = call.find("Launch") != call.npos && !record_.launches().empty();
  const stacks::Process stack =
      stack_of(site, is_launch ? record_.kernel_of(record_.launches().back().site) : "");
  return {"origin.noticed",
          {{"call", std::string(call)},
           {"site", job::nested(site_message(stacks::site_of(stack, stack.threads[0])))}}};
}

}  // namespace sonde::verdict
