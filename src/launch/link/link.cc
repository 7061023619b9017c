#include "launch/link/link.h"

#include <algorithm>
#include <random>

#include "base/text.h"

namespace sonde::launch {
namespace {

// The words of one line, each checked against its range.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text.substr(0, text.find('\n'))) {}

  std::string_view word() {
    const std::string_view next = take_word(rest_);
    is_sound_ &= !next.empty();
    return next;
  }

  template <typename T>
  T number(T largest) {
    const int64_t value = parse_integer(word()).value_or(-1);
    is_sound_ &= value >= 0 && value <= static_cast<int64_t>(largest);
    return is_sound_ ? static_cast<T>(value) : T();
  }

  job::RankSet ranks() {
    auto ranges = parse_number_set(word());
    std::ranges::sort(ranges);
    job::RankSet set;
    for (const auto& [first, last] : ranges) set.add(job::RankSet::between(first, last));
    return set;
  }

  bool is_sound() const { return is_sound_; }

 private:
  std::string_view rest_;
  bool is_sound_ = true;
};

std::string word_of(const job::RankSet& ranks) { return ranks.empty() ? "-" : ranks.text(); }

}  // namespace

uint32_t new_ticket() { return std::random_device()() % UINT32_MAX + 1; }

std::string to_text(const Request& request) {
  return fmt::format("{} {} {} {:.0f} {}\n", request.ticket, request.job, request.sampling.count,
                     request.sampling.interval_s * 1000, static_cast<int>(request.stage));
}

Request parse_request(std::string_view text, Request::Occasion occasion) {
  Fields fields(text);
  Request request{fields.number(UINT32_MAX), occasion};
  request.job = fields.number(UINT32_MAX);
  request.sampling = {std::max(fields.number(100), 1),
                      static_cast<double>(fields.number(INT32_MAX)) / 1000};
  request.stage = fields.number(Request::reported);
  return fields.is_sound() ? request : Request{0, occasion};
}

std::string to_text(const NodeState& state) {
  std::string text = fmt::format("{} {} {} {} {} {}", state.name, state.host, state.folder,
                                 state.pid_space, state.pid, static_cast<int>(state.phase));
  for (const uint32_t ticket : state.answered) text += fmt::format(" {}", ticket);
  return text + fmt::format(" {} {} {} {} {} {}\n", state.answers, state.unseen, state.job_size,
                            word_of(state.ranks), word_of(state.seen), word_of(state.done));
}

std::optional<NodeState> parse_node_state(std::string_view text) {
  Fields fields(text);
  NodeState state{std::string(fields.word()), std::string(fields.word()),
                  fields.number(UINT32_MAX),  fields.number(UINT32_MAX),
                  fields.number(INT32_MAX),   fields.number(NodeState::ended)};
  for (uint32_t& ticket : state.answered) ticket = fields.number(UINT32_MAX);
  state.answers = fields.number(INT32_MAX);
  state.unseen = fields.number(INT32_MAX);
  state.job_size = fields.number(INT32_MAX);
  for (job::RankSet* set : {&state.ranks, &state.seen, &state.done}) *set = fields.ranks();
  const bool is_fit_name = state.name.size() <= 128 && !state.name.starts_with('.') &&
                           state.name.find_first_of(std::string_view("/\0", 2)) == state.name.npos;
  return fields.is_sound() && is_fit_name && state.host.size() <= 255 ? std::optional(state)
                                                                      : std::nullopt;
}

}  // namespace sonde::launch
