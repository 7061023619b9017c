#include "launch/link/redis.h"

#include <hiredis/hiredis.h>
#include <poll.h>

#include <algorithm>
#include <future>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace sonde::launch {
namespace {

constexpr timeval kLongestStoreWait = {2, 0};

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte =
        text[i] == '%' && i + 2 < text.size() ? parse_hex(text.substr(i + 1, 2)) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[i];
    i += byte ? 2 : 0;
  }
  return plain;
}

std::string value_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  return reply.str != nullptr ? std::string(reply.str, reply.len) : "";
}

std::string trouble_of(const redisContext& context) {
  return context.err == REDIS_ERR_IO && errno == EAGAIN ? "it does not answer in time"
                                                        : context.errstr;
}

}  // namespace

StoreAddress StoreAddress::parse(std::string_view url) {
  if (url.starts_with("rediss://"))
    throw UsageError("the store: TLS is not supported; use a tunnel or a proxy");
  bool is_sound = url.find_first_of(" \t\n") == url.npos &&
                  (url.starts_with("redis://") || url.starts_with("valkey://"));
  url.remove_prefix(is_sound ? url.find("//") + 2 : 0);
  StoreAddress address;
  if (const size_t at = url.rfind('@'); at != url.npos) {
    const size_t colon = url.substr(0, at).find(':');
    address.user = percent_decoded(url.substr(0, colon == url.npos ? 0 : colon));
    address.password = percent_decoded(url.substr(colon + 1, at - (colon + 1)));
    url.remove_prefix(at + 1);
  }
  if (const size_t slash = url.find('/'); slash != url.npos) {
    address.database =
        slash + 1 == url.size() ? 0 : parse_integer(url.substr(slash + 1)).value_or(-1);
    url = url.substr(0, slash);
  }
  if (const size_t colon = url.rfind(':'); colon != url.npos && !url.ends_with(']')) {
    address.port = static_cast<int>(
        std::clamp<int64_t>(parse_integer(url.substr(colon + 1)).value_or(0), 0, 65536));
    url = url.substr(0, colon);
  }
  address.host = url.starts_with('[') && url.ends_with(']') ? url.substr(1, url.size() - 2) : url;
  is_sound &= !address.host.empty() && address.database >= 0 && address.port % 65536 != 0;
  if (!is_sound)
    throw UsageError(
        "the store's address must be redis://[[user]:password@]host[:port][/database]");
  return address;
}

std::string StoreAddress::name() const { return fmt::format("the store at {}:{}", host, port); }

void Redis::give_up(const std::string& why) {
  context_.reset();
  fail("{}: {}", address_.name(), why);
}

// Looking a name up has no time limit of its own, so a thread does it that can be left behind.
void Redis::connect() {
  std::packaged_task<std::shared_ptr<redisContext>()> task(
      [host = address_.host, port = address_.port] {
        return std::shared_ptr<redisContext>(
            redisConnectWithTimeout(host.c_str(), port, kLongestStoreWait), redisFree);
      });
  auto connected = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
  if (connected.wait_for(std::chrono::seconds(kLongestStoreWait.tv_sec + 1)) !=
      std::future_status::ready)
    give_up("it does not answer in time");
  context_ = connected.get();
  if (!context_ || context_->err != 0) give_up(context_ ? context_->errstr : "out of memory");
  redisSetTimeout(context_.get(), kLongestStoreWait);
  std::vector<Command> first;
  if (!address_.password.empty())
    first.push_back(address_.user.empty() ? Command{"AUTH", address_.password}
                                          : Command{"AUTH", address_.user, address_.password});
  if (address_.database != 0) first.push_back({"SELECT", std::to_string(address_.database)});
  exchange(first);
}

std::vector<Redis::Reply> Redis::exchange(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    std::vector<const char*> words;
    std::vector<size_t> sizes;
    for (const std::string& word : command) {
      words.push_back(word.data());
      sizes.push_back(word.size());
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(),
                           sizes.data());
  }
  std::vector<Reply> replies;
  for (const Command& command : commands) {
    void* raw = nullptr;
    if (redisGetReply(context_.get(), &raw) != REDIS_OK) give_up(trouble_of(*context_));
    const std::shared_ptr<redisReply> reply(static_cast<redisReply*>(raw), freeReplyObject);
    // A server's error may repeat the command.
    if (reply->type == REDIS_REPLY_ERROR)
      give_up(command[0] == "AUTH" ? "it refuses the password" : shortened(value_of(*reply), 200));
    Reply& values = replies.emplace_back();
    for (size_t i = 0; i < reply->elements; ++i) values.push_back(value_of(*reply->element[i]));
    if (values.empty()) values.push_back(value_of(*reply));
  }
  return replies;
}

// A connection that has been idle may have been closed, by a restart or by the server's timeout.
std::vector<Redis::Reply> Redis::run(const std::vector<Command>& commands) {
  if (pollfd closed = {context_ ? context_->fd : -1, POLLIN, 0};
      !context_ || poll(&closed, 1, 0) != 0)
    connect();
  return exchange(commands);
}

}  // namespace sonde::launch
