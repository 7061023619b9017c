#include "comm/record.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sonde::comm {
namespace {

// Of a block of that type, without what follows it; 0 for one of a later sonde's.
size_t least_size(format::Type type) {
  switch (type) {
    case format::Type::module: return sizeof(format::Module);
    case format::Type::site: return sizeof(format::Site);
    case format::Type::group: return sizeof(format::Group);
    case format::Type::peer: return sizeof(format::Peer);
    case format::Type::thread: return sizeof(format::Thread);
    case format::Type::request: return sizeof(format::Request);
    case format::Type::queue: return sizeof(format::Queue);
    case format::Type::lane: return sizeof(format::Lane);
    case format::Type::pace: return sizeof(format::Pace);
    default: return sizeof(format::Block);
  }
}

}  // namespace

Record::Record(std::string source, Blob content, Warnings& warnings)
    : source_(std::move(source)), content_(std::move(content)) {
  if (content_.bytes.size() < sizeof(format::Header) || header().magic != format::Header().magic)
    fail("{}: not a record of communication, or cut off in its header", source_);
  if (header().version != format::Header().version) fail("{}: a later sonde wrote it", source_);
  if (!has(format::Header::has_unknown_library) && !has(format::Header::has_queues) &&
      (header().rank < 0 || header().rank >= header().size || header().size > job::kLargestJob))
    fail("{}: its header is damaged: rank {} of {}", source_, header().rank, header().size);
  const size_t end = std::min<size_t>(header().used, content_.bytes.size());
  uint32_t offset = sizeof(format::Header);
  for (; is_sound(offset, end); offset += block_at(offset).size) blocks_.push_back(offset);
  if (offset != header().used)
    warnings.add(fmt::format("{}: damaged or cut off at byte {}; what comes before is used",
                             source_, offset));
  if (has(format::Header::is_full))
    warnings.add(
        fmt::format("{}: the record or its disk was full, so later calls are missing", source_));
  is_whole_ = offset == header().used && !has(format::Header::is_full);
  for_each<format::Peer>(
      [&](const format::Peer& peer) { peers_.emplace_back(peer.rank, offset_of(peer)); });
  std::ranges::sort(peers_);
}

bool Record::is_sound(uint32_t offset, size_t end) const {
  if (offset + sizeof(format::Block) > end) return false;
  const format::Block& block = block_at(offset);
  if (block.size % 8 != 0 || block.size < least_size(block.type) || block.size > end - offset)
    return false;
  const auto is_rank = [&](int64_t rank) { return rank >= 0 && rank < header().size; };
  if (block.type == format::Type::peer)
    return is_rank(reinterpret_cast<const format::Peer&>(block).rank);
  return block.type != format::Type::site ||
         reinterpret_cast<const format::Site&>(block).call < std::size(format::kCalls);
}

std::string Record::host() const {
  return {header().host.data(), strnlen(header().host.data(), header().host.size())};
}

const format::Call* Record::call_at(uint32_t site) const {
  const auto* block = at<format::Site>(site);
  return block != nullptr ? &format::kCalls[block->call] : nullptr;
}

const format::Peer* Record::peer(int64_t rank) const {
  const auto found =
      std::ranges::lower_bound(peers_, rank, {}, [](const auto& peer) { return peer.first; });
  return found != peers_.end() && found->first == rank ? at<format::Peer>(found->second) : nullptr;
}

job::RankSet Record::members_of(const format::Group& group) const {
  using Span = format::Group::Span;
  const std::span spans(reinterpret_cast<const Span*>(&group + 1),
                        std::min<size_t>(group.spans, (group.size - sizeof group) / sizeof(Span)));
  const int64_t size = header().size;
  if (spans.size() == 1 && spans[0].stride == 1 && spans[0].first >= 0 && spans[0].count > 0 &&
      int64_t{spans[0].first} + spans[0].count <= size)
    return job::RankSet::between(spans[0].first, spans[0].first + spans[0].count - 1);
  std::vector<int64_t> ranks;
  for (const Span& span : spans) {
    int64_t rank = span.first;
    for (int64_t i = 0; i < span.count && rank >= 0 && rank < size && std::ssize(ranks) < size;
         ++i, rank += span.stride)
      ranks.push_back(rank);
  }
  return job::RankSet(std::move(ranks));
}

std::string_view Record::path_of(const format::Module& module) const {
  const auto* path = reinterpret_cast<const char*>(&module + 1);
  return {path, strnlen(path, module.size - sizeof module)};
}

int64_t Record::duration_ns(uint64_t ticks) const {
  constexpr double kLongest = 1e17;
  const format::Header& own = header();
  const double rate =
      (static_cast<double>(own.latest.monotonic_ns) - static_cast<double>(own.first.monotonic_ns)) /
      static_cast<double>(own.latest.ticks - own.first.ticks);
  return std::isfinite(rate) && rate > 0
             ? std::llround(std::min(rate * static_cast<double>(ticks), kLongest))
             : 0;
}

int64_t Record::wall_ns(uint64_t ticks) const {
  const format::Header::Reading& latest = header().latest;
  const int64_t then = std::clamp<int64_t>(latest.wall_ns, 0, INT64_MAX / 2);
  return ticks >= latest.ticks ? then + duration_ns(ticks - latest.ticks)
                               : then - duration_ns(latest.ticks - ticks);
}

}  // namespace sonde::comm
