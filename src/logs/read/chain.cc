#include "logs/read/chain.h"

#include "job/runtimes.h"

namespace sonde::logs {
namespace {

using Link = Traceback::Link;

bool only_relays(const Event& event) {
  return event.role() == Role::pointer || event.role() == Role::wrapper;
}

// Code catches these to find out whether something is there.
constexpr job::Words kProbes =
    "KeyError AttributeError IndexError StopIteration _queue.Empty queue.Empty TypeError";
constexpr job::Words kImports = "ImportError ModuleNotFoundError";

}  // namespace

// The innermost is the cause, unless it was expected, or says less than the next.
bool ExceptionChain::tells_more(const Event& later, const Traceback& traceback,
                                const Event& teller) const {
  if (traceback.link == Link::inner) return !only_relays(later) || only_relays(teller);
  if (only_relays(later) || teller.role() == Role::stop) return false;
  if (only_relays(teller)) return later.role() != Role::symptom;
  if (teller.role() == Role::error && later.role() >= Role::stop) return true;
  const bool is_deliberate = traceback.statement.starts_with("raise ");
  const bool is_shallow = tellers_frames_ <= 2;
  if (!kImports.prefix_of(teller.message).empty())
    return traceback.link == Link::context && is_shallow && !is_deliberate;
  if (kProbes.prefix_of(teller.message).empty()) return false;
  if (traceback.link == Link::cause) return !teller.frame.is_known() && is_deliberate;
  return is_deliberate || (is_shallow && !teller.frame.is_known());
}

size_t ExceptionChain::add(Event event, const Traceback& traceback, EventStore& store) {
  const bool is_linked = traceback.link != Link::none && teller_;
  is_ignored_ = traceback.fate == Traceback::Fate::ignored || (is_linked && is_ignored_);
  event.is_superseded = is_ignored_;
  event.is_final = !is_ignored_ && (event.is_final || traceback.fate == Traceback::Fate::uncaught);
  const bool takes_over = !is_linked || tells_more(event, traceback, store[*teller_]);
  const size_t index = store.add(std::move(event));
  if (is_linked && index != *teller_) {
    Event& teller = store[takes_over ? index : *teller_];
    Event& other = store[takes_over ? *teller_ : index];
    other.is_superseded = true;
    teller.is_final |= other.is_final;
    teller.is_relayed |= other.is_relayed;
    teller.progress = store[index].progress;
    // The traceback of a chain's first exception starts where it was caught, perhaps in a library.
    if (!teller.frame.is_known()) teller.frame = other.frame;
    if (!takes_over) teller.led_to = other.message;
    if (!takes_over) teller.script = other.script;
  }
  if (takes_over) {
    teller_ = index;
    tellers_frames_ = traceback.frames;
  }
  return index;
}

}  // namespace sonde::logs
