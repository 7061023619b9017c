#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "base/program.h"
#include "serve/server.h"

namespace sonde::serve {
namespace {

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0)
    fail_errno("127.0.0.1", "find a free port");
  return ntohs(address.sin_port);
}

// sshd gives its command to a shell, whatever the client does.
std::string shell_word(std::string_view text) {
  std::string word = text.starts_with("~/") ? "~/'" : "'";
  for (const char c : text.substr(word.size() - 1))
    word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
}

// A login script may print other lines first.
std::string read_token(int output) {
  const RE2 url(R"(http://127\.0\.0\.1:\d+/([0-9a-f]{32})/)", RE2::Latin1);
  std::string line;
  std::string token;
  for (char c = 0; token.empty() && read(output, &c, 1) == 1;) {
    if (c == '\n') RE2::PartialMatch(std::exchange(line, {}), url, &token);
    if (c != '\n') line += c;
  }
  return token;
}

}  // namespace

void serve_remotely(const Remote& remote, const ViewOptions& options) {
  const int port = options.port != 0 ? options.port : free_port();
  // Below the ports that the kernel hands out, so that it is nearly always free.
  const unsigned far_port = 10'000 + std::random_device()() % 22'000;
  std::string command =
      fmt::format("{} view --no-open --until-eof --port {}", shell_word(remote.program), far_port);
  for (const std::string& word : remote.arguments) command += ' ' + shell_word(word);
  std::vector<std::string> words = {
      find_program("ssh"),        "-T", "-o",
      "ExitOnForwardFailure=yes", "-L", fmt::format("127.0.0.1:{}:127.0.0.1:{}", port, far_port)};
  if (words[0].empty()) fail("ssh is not installed");
  if (!remote.ssh_config.empty()) words.insert(words.end(), {"-F", remote.ssh_config});
  words.insert(words.end(), {"--", remote.host, command});
  // However this process ends, the far one then sees the end of its input.
  const Pipe input;
  Pipe output;
  const pid_t ssh = start_program(words, {input.out.get(), output.in.get(), STDERR_FILENO});
  output.in = Descriptor();
  const std::string token = read_token(output.out.get());
  if (!token.empty()) announce(port, token, options.opens_browser);
  waitpid(ssh, nullptr, 0);
  if (token.empty())
    fail("{}: sonde view did not start there; --remote-sonde gives its path", remote.host);
  fail("{}: the connection has ended", remote.host);
}

}  // namespace sonde::serve
