#include "launch/ras.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <set>
#include <thread>

#include "base/file.h"
#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "record/layout.h"
#include "record/rank.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLongestAnswer = size_t{16} << 20;
constexpr auto kLongestQuery = 8s;

struct RasAddress {
  std::string host;
  std::string port;
};

// On this host, also those under another `sonde run`.
std::vector<int> processes_of(const std::string& folder) {
  std::vector<int> pids;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    const int pid = record::parse_count(entry.path().filename().native());
    if (pid > 0 &&
        record::find_variable(stacks::proc_file(pid, "environ"), record::kFolderVariable) == folder)
      pids.push_back(pid);
  }
  return pids;
}

// "host:port" or "[::1]:port".
RasAddress ras_address(const std::vector<int>& pids) {
  for (const int pid : pids) {
    const std::string variables = stacks::proc_file(pid, "environ");
    const std::string_view text = record::find_variable(variables, "NCCL_RAS_ADDR");
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) continue;
    const size_t brackets = text.starts_with('[') && colon > 1 ? 1 : 0;
    return {std::string(text.substr(brackets, colon - 2 * brackets)),
            std::string(text.substr(colon + 1))};
  }
  return {"localhost", "28028"};
}

std::set<std::string> listeners_on(int64_t port) {
  constexpr std::string_view kListening = "0A";
  std::set<std::string> sockets;
  const std::string tables =
      stacks::proc_file(getpid(), "net/tcp") + stacks::proc_file(getpid(), "net/tcp6");
  for (std::string_view line : split_lines(tables)) {
    std::array<std::string_view, 10> fields;
    for (std::string_view& field : fields) field = take_word(line);
    if (fields[3] == kListening && fields[1].ends_with(fmt::format(":{:04X}", port)))
      sockets.insert(fmt::format("socket:[{}]", fields[9]));
  }
  return sockets;
}

bool are_only_listeners(const std::vector<int>& pids, int64_t port) {
  std::set<std::string> foreign = listeners_on(port);
  if (foreign.empty()) return false;
  std::error_code error;
  for (const int pid : pids) {
    for (std::filesystem::directory_iterator fd(fmt::format("/proc/{}/fd", pid), error);
         !error && fd != decltype(fd)(); fd.increment(error)) {
      std::error_code gone;
      foreign.erase(std::filesystem::read_symlink(*fd, gone));
    }
  }
  return foreign.empty();
}

Descriptor connect_to(const RasAddress& address) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), address.port.c_str(), &hints, &found) != 0)
    return Descriptor();
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(found, freeaddrinfo);
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    Descriptor link(socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience = {1, 0};
    setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(link.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(link.get(), one->ai_addr, one->ai_addrlen) == 0) return link;
  }
  return Descriptor();
}

// The server closes the connection after its answer. Empty if there is no whole one in time.
std::string query(const RasAddress& address) {
  const Descriptor link = connect_to(address);
  const auto deadline = std::chrono::steady_clock::now() + kLongestQuery;
  std::string answer;
  for (const std::string_view command :
       {"CLIENT PROTOCOL 2\n", "TIMEOUT 2\n", "VERBOSE STATUS\n"}) {
    if (!link || !write_all(link.get(), command)) return {};
    for (answer.clear(); command.starts_with("VERBOSE") || !answer.ends_with('\n');) {
      std::array<char, 4096> block;
      const ssize_t size = read(link.get(), block.data(), block.size());
      if (size == 0) return answer;
      if ((size < 0 && errno != EAGAIN && errno != EINTR) || answer.size() > kLongestAnswer ||
          std::chrono::steady_clock::now() > deadline)
        return {};
      answer.append(block.data(), std::max<ssize_t>(size, 0));
    }
  }
  return {};
}

}  // namespace

void ask_ras(const std::string& folder) {
  const std::vector<int> pids = processes_of(real_path(folder));
  const RasAddress address = ras_address(pids);
  if (!are_only_listeners(pids, parse_integer(address.port).value_or(0))) return;
  const std::string first = query(address);
  if (first.empty()) return;
  std::this_thread::sleep_for(1s);
  try {
    write_atomically(join_path(folder, fmt::format("nccl{}", record::kRasSuffix)),
                     first + '\n' + query(address), 0600);
  } catch (const Error& error) {
    print_warning(error.what());
  }
}

}  // namespace sonde::launch
