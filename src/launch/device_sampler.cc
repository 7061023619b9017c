#include "launch/device_sampler.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/program.h"
#include "base/system.h"
#include "base/terminal.h"
#include "devices/read/kernel_log.h"
#include "devices/read/survey.h"
#include "devices/write/samples.h"
#include "record/devices.h"

namespace sonde::launch {

using namespace std::chrono_literals;

namespace {

constexpr auto kPatience = 5s;

bool becomes_readable(int fd, std::chrono::duration<double, std::milli> longest) {
  pollfd wanted = {fd, POLLIN, 0};
  return poll(&wanted, 1, static_cast<int>(std::min(longest.count(), 1e9))) > 0;
}

}  // namespace

DeviceSampler::DeviceSampler(const std::string& folder, double interval_s) {
  try {
    int ends[2] = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
      fail_errno("a socket", "make");
    line_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    const std::string path = join_path(real_path(folder), record::devices_name(host_name()));
    pid_ = start_program({own_file("bin/sonde"), "smi", "--sample-into", path, "--interval",
                          fmt::format("{}", interval_s)},
                         {theirs.get(), theirs.get(), kNoStream});
  } catch (const Error& error) {
    print_warning(error.what());
  }
}

DeviceSampler::~DeviceSampler() {
  if (pid_ == 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  // At the end of its input it writes what it holds.
  shutdown(line_.get(), SHUT_WR);
  if (std::chrono::steady_clock::now() - start_ > 1s) becomes_readable(line_.get(), 300ms);
  kill(pid_, SIGKILL);
  // It may be stuck in a driver.
  for (int i = 0; i < 200 && waitpid(pid_, nullptr, WNOHANG) == 0; ++i)
    std::this_thread::sleep_for(500us);
}

void DeviceSampler::sample_now() const {
  char word = 0;
  if (pid_ == 0 || send(line_.get(), &word, 1, MSG_NOSIGNAL) != 1) return;
  if (becomes_readable(line_.get(), kPatience + 1s)) recv(line_.get(), &word, 1, 0);
}

void sample_devices(const std::string& path, std::chrono::duration<double> interval) {
  // The terminal's and the launcher's signals are for the job.
  setsid();
  devices::KernelLog kernel_log;
  devices::Survey survey(kPatience);
  std::string rows;
  std::string healths;
  // The folder is spared: samples wait for many more, unless they are asked for or show a change.
  const auto batch = static_cast<int64_t>(interval < 1s ? 1 : 20s / interval + 1);
  bool is_asked = false;
  for (int64_t count = 0;; ++count) {
    devices::Devices seen = survey.read(devices::Depth::sample);
    std::erase_if(seen, [](const auto& one) {
      return one.health == devices::Health::unmanaged || one.health == devices::Health::denied;
    });
    if (seen.empty()) break;
    kernel_log.add_to(seen);
    rows += devices::sample_rows(seen);
    std::string now;
    for (const auto& one : seen)
      now += fmt::format("{} {} {} {} ", one.health_name(), one.ecc_uncorrected.value_or(0),
                         one.xid.value_or(0), one.logged_event);
    if (std::exchange(healths, now) != now || is_asked || count % batch == 0)
      devices::append_samples(path, std::exchange(rows, {}));
    if (is_asked) write_all(STDOUT_FILENO, "\n");
    is_asked = becomes_readable(STDIN_FILENO, interval);
    if (char word = 0; is_asked && read(STDIN_FILENO, &word, 1) != 1) break;
  }
  if (!rows.empty()) devices::append_samples(path, rows);
  _exit(0);
}

}  // namespace sonde::launch
