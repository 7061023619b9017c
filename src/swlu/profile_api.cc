#include <pthread.h>
#include <unistd.h>

#include <bit>
#include <mutex>

#include "agent/resume.h"
#include "agent/sampling/sampler.h"
#include "agent/sampling/tree_writer.h"
#include "base/error.h"
#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "record/writer.h"
#include "swlu/api.h"

struct sonde_profile {
  uint64_t bit = 0;
  uint64_t lowest_tag = 0;
  bool wants_clocks = false;
  std::string data;
};

namespace sonde::api {
namespace {

// A stack's tag has a bit for each profile that was running, and above those how many profiles
// had been made, since bits are used again.
std::mutex mutex;
uint32_t existing = 0;
uint32_t running = 0;
uint32_t wanting_clocks = 0;
uint64_t generation = 0;

void on_sample(int /*signal*/, siginfo_t* info, void* raw_context) {
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  const agent::Cause cause = agent::cause_of(*info);
  if (cause == agent::Cause::foreign) return agent::resume_call(context, {});
  agent::take_sample(cause, context);
}

void set_up() {
  constexpr int64_t kFastest = 100'000;
  const int64_t rate =
      std::clamp<int64_t>(parse_integer(environment("SONDE_RATE")).value_or(1000), 1, kFastest);
  // The monotonic clock is safe only with the agent's wrappers.
  if (!agent::set_up_sampling({agent::kSecond / rate, record::Clock::task_clock}, SIGPROF))
    fail("there is no memory for the samples");
  struct sigaction action = {};
  action.sa_sigaction = on_sample;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(SIGPROF, &action, nullptr);
  agent::own_signals |= agent::signal_bit(SIGPROF);
  pthread_atfork(nullptr, nullptr, agent::forget_parents_sampling);
}

void publish() { agent::sampling.tag = running == 0 ? 0 : generation << 32 | running; }

// The clocks go on between a stop and the next start, until the results are asked for.
void want_clocks(sonde_profile& profile, bool wants) {
  if (std::exchange(profile.wants_clocks, wants) == wants) return;
  wanting_clocks += wants ? 1 : -1;
  if (wants && wanting_clocks == 1) agent::start_discovery();
  if (wanting_clocks == 0) agent::stop_discovery();
}

}  // namespace
}  // namespace sonde::api

using namespace sonde;

sonde_profile* sonde_profile_create(void) {
  return api::guarded<sonde_profile*>(nullptr, [] {
    const std::lock_guard lock(api::mutex);
    if (api::existing == ~uint32_t{0}) fail("there are 32 profiles already");
    if (api::generation == 0) api::set_up();
    const uint32_t bit = uint32_t{1} << std::countr_one(api::existing);
    api::existing |= bit;
    return new sonde_profile{bit, ++api::generation << 32};
  });
}

void sonde_profile_destroy(sonde_profile* profile) {
  if (profile == nullptr) return;
  sonde_profile_stop(profile);
  const std::lock_guard lock(api::mutex);
  api::want_clocks(*profile, false);
  api::existing &= ~profile->bit;
  delete profile;
}

void sonde_profile_start(sonde_profile* profile) {
  if (profile == nullptr) return;
  const std::lock_guard lock(api::mutex);
  api::want_clocks(*profile, true);
  api::running |= profile->bit;
  api::publish();
}

void sonde_profile_stop(sonde_profile* profile) {
  if (profile == nullptr) return;
  const std::lock_guard lock(api::mutex);
  api::running &= ~profile->bit;
  api::publish();
}

const void* sonde_profile_data(sonde_profile* profile, int rank, size_t* size) {
  *size = 0;
  return api::guarded<const void*>(nullptr, [&] {
    if (profile == nullptr) fail("there is no profile");
    const std::lock_guard lock(api::mutex);
    if ((api::running & profile->bit) == 0) api::want_clocks(*profile, false);
    record::Writer writer;
    writer.introduce({wall_clock_ns(), getpid(), getppid(), rank, agent::kMachine.elf_machine,
                      rank < 0 ? record::Launcher::none : record::Launcher::mpi},
                     host_name(), real_path("/proc/self/exe"), {});
    agent::TreeWriter().write(writer, profile->bit, profile->lowest_tag);
    profile->data = writer.content();
    *size = profile->data.size();
    return profile->data.data();
  });
}
