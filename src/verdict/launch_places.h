// Where in the user's code a process's launches were made.
#pragma once

#include "job/finding.h"
#include "stacks/resolve/resolver.h"
#include "verdict/launch_suspects.h"

namespace sonde::verdict {

class LaunchPlaces {
 public:
  // `owner` is null if the process has left no other file.
  LaunchPlaces(const stacks::LaunchRecord& record, const stacks::Process* owner,
               stacks::Resolver& resolver)
      : record_(record), owner_(owner), resolver_(resolver) {}

  // Resolved, and without the compiler's stubs.
  stacks::Process stack_of(uint32_t site) const;

  // "2 launches ...: a from f at x.cu:3; b from f at x.cu:4", or the two ends of a long list.
  job::Message list_message(const LaunchSuspects& suspects) const;

  // Which call returned the fault's code; without a key if none did.
  job::Message notice_message() const;

 private:
  stacks::Process stack_of(uint32_t site, std::string_view kernel) const;
  std::vector<job::Message> launch_messages(std::span<const uint32_t> sites) const;

  const stacks::LaunchRecord& record_;
  const stacks::Process* owner_;
  stacks::Resolver& resolver_;
};

}  // namespace sonde::verdict
