#include "launch/link/links.h"

#include <set>

namespace sonde::launch {
namespace {

constexpr std::chrono::seconds kStoreRest(4);

}  // namespace

Links::Links(const LinkOptions& options) : job_(options.seat.job), folder_(options.folder) {
  if (options.store) store_.emplace(*options.store, options.job_id, options.seat);
}

void Links::pass_over_store() { next_try_ = Clock::now() + kStoreRest; }

template <typename Use>
void Links::with_store(const Use& use) {
  if (!store_ || Clock::now() < next_try_) return;
  try {
    use(*store_);
    outage_.clear();
  } catch (const Error& error) {
    outage_ = error.what();
    pass_over_store();
  }
}

// What has changed last, on either link, counts.
void Links::adopt(const Board& fresh, Board& last) {
  for (size_t i = 0; i < fresh.requests.size(); ++i) {
    const Request& request = fresh.requests[i];
    Request& known = merged_.requests[i];
    const bool is_ours = request.job == job_ || (request.job == 0 && !request.is_last());
    const bool is_news = request.ticket == known.ticket ? request.stage > known.stage
                                                        : request.ticket != last.requests[i].ticket;
    if (request.ticket != 0 && is_ours && is_news) known = request;
  }
  if (fresh.progress != last.progress && fresh.progress != 0) merged_.progress = fresh.progress;
  last = fresh;
}

Board Links::read_board() {
  adopt(folder_.read_board(), in_folder_);
  merged_.epoch = 0;
  with_store([&](Link& store) {
    adopt(store.read_board(), in_store_);
    merged_.epoch = in_store_.epoch;
  });
  return merged_;
}

void Links::post(const Request& request) {
  folder_.post(request);
  with_store([&](Link& store) { store.post(request); });
}

void Links::post_progress(uint32_t word) {
  folder_.post_progress(word);
  with_store([&](Link& store) { store.post_progress(word); });
}

bool Links::claim(const std::string& event) {
  bool is_first = folder_.claim(event);
  if (is_first) with_store([&](Link& store) { is_first = store.claim(event); });
  return is_first;
}

void Links::announce(const NodeState& state) {
  with_store([&](Link& store) { store.announce(state); });
  folder_.announce(state);
}

std::vector<NodeState> Links::nodes(const std::vector<std::string>& names) {
  std::vector<NodeState> states = folder_.nodes(names);
  std::set<std::string> known;
  for (const NodeState& state : states) known.insert(state.name);
  with_store([&](Link& store) {
    for (NodeState& state : store.nodes(names)) {
      if (!known.contains(state.name)) states.push_back(std::move(state));
    }
  });
  return states;
}

void Links::put_evidence(const std::string& node, const std::string& bundle) {
  with_store([&](Link& store) { store.put_evidence(node, bundle); });
}

std::vector<std::string> Links::get_evidence(const std::vector<std::string>& nodes) {
  std::vector<std::string> bundles(nodes.size());
  with_store([&](Link& store) { bundles = store.get_evidence(nodes); });
  return bundles;
}

}  // namespace sonde::launch
