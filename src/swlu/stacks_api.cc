#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <cstdlib>
#include <map>

#include "agent/files.h"
#include "agent/resume.h"
#include "agent/sampling/quick_walk.h"
#include "base/text.h"
#include "swlu/api.h"
#include "symbols/symbolizer.h"

namespace sonde::api {
namespace {

using agent::kMachine;
using agent::sys;
using agent::Urgency;

constexpr int kDeepestShown = 256;
constexpr unsigned kLongestLookupSeconds = 30;

[[gnu::tls_model("initial-exec")]] thread_local agent::StackRange own_stack;

[[gnu::noinline]] int backtrace_slowly(uint64_t* addresses, size_t capacity) {
  // This function and sonde_backtrace() come first.
  constexpr size_t kOwn = 2;
  agent::RunningSpace space(own_stack, Urgency::must_succeed);
  unwind::Unwinder unwinder(space, kMachine, nullptr, agent::current_registers());
  size_t count = 0;
  for (size_t depth = 1; count < capacity && unwinder.step(); ++depth) {
    if (depth >= kOwn) addresses[count++] = unwinder.frame().pc;
  }
  return static_cast<int>(count);
}

std::string named_stack(std::span<const uint64_t> addresses) {
  Warnings ignored;
  std::map<const agent::KnownModule*, symbols::Symbolizer> symbolizers;
  std::string text;
  size_t number = 0;
  for (const uint64_t address : addresses) {
    const agent::KnownModule* module = agent::find_module(address - 1, Urgency::must_succeed);
    symbols::Answer answer;
    if (module != nullptr && module->path.starts_with('/')) {
      const symbols::Identity identity{std::string(module->path), to_hex(module->build_id),
                                       module->fingerprint};
      if (!symbolizers.contains(module)) {
        symbolizers.try_emplace(module, find_binary(identity, {}, ignored), identity.build_id,
                                symbols::SearchPaths(), ignored);
      }
      answer = symbolizers.at(module).lookup(std::array{address - 1 - module->bias})[0];
    }
    for (size_t level = 0; level < answer.depth(); ++level) {
      const std::string name = answer.display_name(level);
      const dwarf::Place place = answer.level(level).place;
      std::string line =
          fmt::format("#{:<3}{:#018x} in {} ", number++, address, name.empty() ? "??" : name);
      if (place.line != 0) line += fmt::format("at {}:{}", place.file, place.line);
      if (place.line == 0 && module != nullptr)
        line += fmt::format("from {}+{:#x}", module->path, address - module->bias);
      text += printable(line) + '\n';
    }
  }
  return text;
}

[[noreturn]] void name_in_child(std::span<const uint64_t> addresses, std::span<char> out) {
  constexpr size_t kStack = size_t{16} << 20;
  const std::array<uint64_t, 4> default_action = {};
  const std::array<timeval, 2> limit = {timeval{}, timeval{kLongestLookupSeconds, 0}};
  sys(SYS_rt_sigaction, SIGALRM, &default_action, nullptr, 8);
  sys(SYS_setitimer, ITIMER_REAL, &limit, nullptr);
  agent::set_signal_mask(~agent::signal_bit(SIGALRM));
  avoid_heap();
  agent::reset_module_lock();
  auto work = [&] {
    guarded(size_t{0}, [&] { return named_stack(addresses).copy(out.data(), out.size() - 1); });
  };
  if (auto* stack = static_cast<uint8_t*>(agent::map_memory(kStack)))
    agent::call_on_stack(work, stack + kStack);
  for (;;) sys(SYS_exit_group, 0);
}

size_t format_with_names(std::span<const uint64_t> addresses, std::span<char> out) {
  const long shared =
      sys(SYS_mmap, nullptr, out.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared < 0) return 0;
  char* const text = reinterpret_cast<char*>(shared);
  // No exit signal and no fork handlers: the program never knows of this child.
  const long child = sys(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr);
  if (child == 0) name_in_child(addresses, {text, out.size()});
  while (child > 0 && sys(SYS_wait4, child, nullptr, __WALL, nullptr) == -EINTR) {
  }
  const size_t size = std::string_view(text).copy(out.data(), out.size() - 1);
  sys(SYS_munmap, text, out.size());
  return size;
}

size_t format_without_names(std::span<const uint64_t> addresses, std::span<char> out) {
  size_t size = 0;
  for (size_t i = 0; i < addresses.size(); ++i) {
    const agent::KnownModule* module = agent::find_module(addresses[i] - 1, Urgency::can_fail);
    std::array<char, 16> digits = {};
    const char* end = std::to_chars(digits.begin(), digits.end(),
                                    addresses[i] - (module != nullptr ? module->bias : 0), 16)
                          .ptr;
    FixedText<512> line;
    line << "#" << i << " " << (module != nullptr ? module->path : "") << "+0x"
         << std::string_view(digits.data(), end) << "\n";
    size += line.view().copy(&out[size], out.size() - 1 - size);
  }
  return size;
}

struct Catch {
  std::atomic<sonde_stack_handler*> handler;
  struct sigaction earlier = {};
};
// Other constructors may call this library before its own would have run.
constinit std::array<Catch, 65> catches;
std::atomic<int> reporter;

bool is_fatal(const siginfo_t& info) {
  const int signal = info.si_signo;
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
         signal == SIGABRT || (signal == SIGSYS && info.si_code > 0);
}

void report_stack(int signal, const ucontext_t& context) {
  alignas(16) static std::array<uint8_t, size_t{128} << 10> stack;
  static std::array<uint64_t, kDeepestShown> addresses;
  // After a fork, the holder may be a thread that this process does not have.
  for (int holder = 0; !reporter.compare_exchange_strong(holder, agent::own_tid());) {
    if (sys(SYS_tgkill, agent::own_pid(), holder, 0) == 0) holder = 0;
    sys(SYS_sched_yield);
  }
  auto work = [&] {
    const unwind::Walk walk =
        agent::full_walk(agent::registers_of(context), {}, Urgency::must_succeed,
                         {addresses.data(), nullptr, addresses.size()});
    catches[signal].handler.load()(signal, addresses.data(), static_cast<int>(walk.count));
  };
  agent::call_on_stack(work, stack.end());
  reporter = 0;
}

void on_signal(int signal, siginfo_t* info, void* raw_context) {
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  const int saved_errno = errno;
  report_stack(signal, agent::program_context(context));
  errno = saved_errno;
  if (!is_fatal(*info)) return agent::resume_call(context, {});
  // A fault strikes again when this returns; a signal that was sent has to be sent again.
  sigaction(signal, &catches[signal].earlier, nullptr);
  if (info->si_code <= 0 || signal == SIGSYS) agent::send_to_thread(agent::own_tid(), *info);
}

// Without one, a stack overflow runs no handler.
void give_signal_stack() {
  constexpr size_t kSize = size_t{512} << 10;
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {agent::map_memory(kSize), 0, kSize};
  if (stack.ss_sp != nullptr) sigaltstack(&stack, nullptr);
}

}  // namespace
}  // namespace sonde::api

using namespace sonde;

int sonde_rank(void) { return record::own_rank().number; }

int sonde_backtrace(uint64_t* addresses, int capacity) {
  if (capacity <= 0) return 0;
  // Asking for it makes this function keep a frame record, which has the caller's frame pointer.
  const auto* frame = static_cast<const uint64_t*>(__builtin_frame_address(0));
  const unwind::Walk walk = agent::quick_walk(
      frame[1] & agent::kMachine.address_mask, reinterpret_cast<uint64_t>(__builtin_dwarf_cfa()),
      frame[0], 0, api::own_stack, agent::Urgency::must_succeed,
      {addresses, nullptr, static_cast<size_t>(capacity)});
  if (walk.end != record::End::unknown) return static_cast<int>(walk.count);
  const int count = api::backtrace_slowly(addresses, capacity);
  asm volatile("");  // No tail call: that counts on this frame.
  return count;
}

size_t sonde_format_stack(const uint64_t* addresses, int count, char* text, size_t size) {
  if (size == 0) return 0;
  const std::span stack(addresses, std::max(count, 0));
  size_t length = api::format_with_names(stack, {text, size});
  if (length == 0) length = api::format_without_names(stack, {text, size});
  text[length] = '\0';
  return length;
}

int sonde_on_signal(int signal, sonde_stack_handler* handler) {
  struct sigaction action = {};
  struct sigaction earlier = {};
  action.sa_sigaction = api::on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  if (signal >= 1 && signal <= 64 && handler != nullptr) api::catches[signal].handler = handler;
  if (handler == nullptr || sigaction(signal, &action, &earlier) != 0) {
    api::set_error("this signal cannot be caught");
    return -1;
  }
  if (earlier.sa_sigaction != api::on_signal) api::catches[signal].earlier = earlier;
  agent::own_signals |= agent::signal_bit(signal);
  api::give_signal_stack();
  return 0;
}
