// Something to say, as data. The catalogue has its words.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "job/rank_set.h"

namespace sonde::job {

struct Argument;

struct Message {
  std::string key;
  std::vector<Argument> arguments;
};

struct Argument {
  std::string_view name;  // A literal.
  // Text is the user's, and is not translated. Several messages are joined as a list.
  std::variant<int64_t, std::string, RankSet, std::vector<Message>> value;
};

// As the value of an argument. A message without a key gives an absent one.
inline std::vector<Message> nested(Message message) {
  std::vector<Message> list;
  if (!message.key.empty()) list.push_back(std::move(message));
  return list;
}

}  // namespace sonde::job
