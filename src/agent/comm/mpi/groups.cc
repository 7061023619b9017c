#include "agent/comm/mpi/groups.h"

#include <algorithm>
#include <span>
#include <utility>

#include "agent/comm/word_map.h"

namespace sonde::agent::comm {
namespace {

using Span = format::Group::Span;

WordMap<Group*> communicators;
WordMap<Group*> files;
WordMap<Group*> windows;
WordMap<uint64_t> guesses;  // By their members: how many were made unseen.

// A freed group's block shows how far this rank came in it, so it is used again only late.
std::array<format::Group*, 256> freed = {};
size_t freed_count = 0;
format::Group* spare = nullptr;

template <typename Visit>
void for_each_span(std::span<const int32_t> ranks, const Visit& visit) {
  while (!ranks.empty()) {
    Span span{ranks[0], 1, ranks.size() > 1 ? ranks[1] - ranks[0] : 1};
    while (std::cmp_less(span.count, ranks.size()) &&
           ranks[span.count] - ranks[span.count - 1] == span.stride)
      ++span.count;
    visit(span);
    ranks = ranks.subspan(span.count);
  }
}

format::Group* new_block(size_t spans) {
  if (spare == nullptr || spare->size < sizeof(format::Group) + spans * sizeof(Span))
    return arena.add<format::Group>(spans * sizeof(Span));
  format::Group* block = std::exchange(spare, nullptr);
  block->key = block->collectives = block->spans = 0;
  return block;
}

// Without an origin, groups of the same members are told apart by the order of their first use.
Group* make_group(Word communicator, uint64_t origin, uint32_t flags, uint32_t site) {
  if ((arena.header().flags & format::Header::is_full) != 0 && spare == nullptr) return nullptr;
  const Library::Members members = library.members_of(communicator);
  const std::span<const int32_t> ranks(members.ranks, members.ranks != nullptr ? members.count : 0);
  size_t spans = 0;
  uint64_t key = 1;
  for_each_span(ranks, [&](const Span& span) {
    key = mixed(mixed(mixed(key, span.first), span.count), span.stride);
    ++spans;
  });
  format::Group* block = ranks.empty() ? nullptr : new_block(spans);
  void* memory = block != nullptr ? std::malloc(sizeof(Group)) : nullptr;
  if (memory == nullptr) {
    std::free(members.ranks);
    return nullptr;
  }
  if (origin == 0) {
    const uint64_t* earlier = guesses.find(key);
    origin = earlier != nullptr ? *earlier + 1 : 1;
    guesses.set(key, origin);
  }
  auto* listed = reinterpret_cast<Span*>(block + 1);
  for_each_span(ranks, [&](const Span& span) { listed[block->spans++] = span; });
  // The two sides of an intercommunicator list different members.
  block->key = members.is_inter ? mixed(0, 0) : mixed(key, origin);
  block->flags =
      flags | (members.is_inter ? format::Group::is_inter | format::Group::is_guessed : 0U);
  block->site = site;
  if (spans == 1) std::free(members.ranks);
  return new (memory)
      Group{block, members.count, members.own, listed[0], spans == 1 ? nullptr : members.ranks};
}

void enter(WordMap<Group*>& groups, Word handle, Group* group) {
  if (Group** old = groups.find(handle)) release(*old);
  groups.erase(handle);
  if (group != nullptr && !groups.set(handle, group)) release(group);
}

}  // namespace

[[gnu::noinline, gnu::cold]] static Group* discover(Word communicator) {
  if (!library.is_communicator(communicator)) return nullptr;
  const bool is_world = communicator == library.world();
  enter(communicators, communicator,
        make_group(communicator, is_world ? ~uint64_t{0} : 0,
                   is_world ? format::Group::is_world : format::Group::is_guessed, 0));
  Group** made = communicators.find(communicator);
  return made != nullptr ? *made : nullptr;
}

Group* group_of(Word communicator) {
  Group** known = communicators.find(communicator);
  return known != nullptr ? *known : discover(communicator);
}

Group* group_of_file(Word file) {
  Group** known = files.find(file);
  return known != nullptr ? *known : nullptr;
}

Group* group_of_window(Word window) {
  Group** known = windows.find(window);
  return known != nullptr ? *known : nullptr;
}

void add_window(Word window, Word communicator, uint64_t origin, uint32_t site) {
  const uint32_t guessed = origin == 0 ? format::Group::is_guessed : 0U;
  enter(windows, window,
        make_group(communicator, origin, format::Group::is_window | guessed, site));
}

void add_communicator(Word communicator, uint64_t origin, uint32_t site) {
  if (library.is_communicator(communicator))
    enter(communicators, communicator,
          make_group(communicator, origin, origin == 0 ? format::Group::is_guessed : 0U, site));
}

void add_file(Word file, Word communicator, uint64_t origin, uint32_t site) {
  const uint32_t guessed = origin == 0 ? format::Group::is_guessed : 0U;
  enter(files, file, make_group(communicator, origin, format::Group::is_file | guessed, site));
}

void forget_communicator(Word communicator) { enter(communicators, communicator, nullptr); }
void forget_window(Word window) { enter(windows, window, nullptr); }
void forget_file(Word file) { enter(files, file, nullptr); }

void release(Group* group) {
  if (group == nullptr || --group->users > 0) return;
  if (format::Group* oldest = std::exchange(freed[freed_count++ % freed.size()], group->block))
    spare = oldest;
  std::free(group->members);
  std::free(group);
}

}  // namespace sonde::agent::comm
