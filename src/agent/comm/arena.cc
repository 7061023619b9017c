#include "agent/comm/arena.h"

#include <unistd.h>

#include "agent/files.h"
#include "record/format.h"
#include "record/layout.h"

namespace sonde::agent::comm {
namespace {

int64_t time_ns(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

bool Arena::open(int32_t rank, int32_t size) {
  if (!file_.create(record::kCommSuffix, sizeof(format::Header), format::kLargestRecord))
    return false;
  base_ = file_.data();
  auto* own = new (base_)
      format::Header{.used = sizeof(format::Header), .rank = rank, .size = size, .pid = own_pid()};
  gethostname(own->host.data(), own->host.size() - 1);
  read_clocks();
  own->first = own->latest;
  interval_ = 1000;
  return true;
}

void* Arena::take(size_t size) {
  format::Header& own = header();
  const size_t end = own.used + size;
  if ((own.flags & format::Header::is_full) != 0 || !file_.reach(end)) {
    own.flags |= format::Header::is_full;
    return nullptr;
  }
  own.used = end;
  return base_ + end - size;
}

void Arena::read_clocks() {
  constexpr uint64_t kLongestInterval = uint64_t{1} << 30;
  format::Header& own = header();
  own.latest = {ticks(), time_ns(CLOCK_MONOTONIC), time_ns(CLOCK_REALTIME)};
  interval_ = std::min(own.latest.ticks - own.first.ticks, kLongestInterval);
}

}  // namespace sonde::agent::comm
