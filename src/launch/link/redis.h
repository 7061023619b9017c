// A connection to a server that speaks Redis's protocol, whose every wait is bounded.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct redisContext;

namespace sonde::launch {

constexpr const char* kStoreVariable = "SONDE_STORE";

struct StoreAddress {
  // Of redis://[[user]:password@]host[:port][/database]. Throws UsageError, which does not repeat
  // it.
  static StoreAddress parse(std::string_view url);

  // For messages.
  std::string name() const;

  std::string host;
  int port = 6379;
  int64_t database = 0;
  std::string user;
  std::string password;
};

class Redis {
 public:
  using Command = std::vector<std::string>;
  // One for a number or a string, and each one of an array. A missing value is empty.
  using Reply = std::vector<std::string>;

  explicit Redis(StoreAddress address) : address_(std::move(address)) {}

  // In one round trip. It connects if need be. Throws Error.
  std::vector<Reply> run(const std::vector<Command>& commands);

  const StoreAddress& address() const { return address_; }

 private:
  void connect();
  std::vector<Reply> exchange(const std::vector<Command>& commands);
  [[noreturn]] void give_up(const std::string& why);

  StoreAddress address_;
  std::shared_ptr<redisContext> context_;
};

}  // namespace sonde::launch
