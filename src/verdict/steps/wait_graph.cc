#include "verdict/steps/wait_graph.h"

namespace sonde::verdict {

Explanation::Cause WaitGraph::Node::as_cause(const Finding& finding) const {
  Explanation::Cause cause{finding, &finding};
  if (rank) cause.finding.subject.ranks = {*rank};
  return cause;
}

WaitGraph::WaitGraph(const Findings& findings) {
  for (const Finding* finding : findings) {
    const KindClass kind_class = finding->kind_class();
    if (is(*finding, Kind::unheard) ||
        (kind_class != KindClass::position && kind_class != KindClass::wait))
      continue;
    const std::vector<size_t> subjects = nodes_of(finding->subject);
    if (kind_class == KindClass::wait) {
      add_wait(*finding, subjects);
      continue;
    }
    for (const size_t i : subjects) {
      if (nodes_[i].position == nullptr || finding->kind < nodes_[i].position->kind)
        nodes_[i].position = finding;
    }
  }
}

size_t WaitGraph::node_of(int64_t rank) {
  const auto [entry, is_new] = by_rank_.try_emplace(rank, nodes_.size());
  if (is_new) nodes_.push_back({rank});
  return entry->second;
}

size_t WaitGraph::node_of(const job::ProcessId& process) {
  const auto [entry, is_new] = by_process_.try_emplace(process, nodes_.size());
  if (is_new) nodes_.emplace_back();
  return entry->second;
}

std::vector<size_t> WaitGraph::nodes_of(const job::Subject& subject) {
  std::vector<size_t> found;
  if (!subject.ranks.empty() && !subject.is_helper) {
    subject.ranks.for_each([&](int64_t rank) { found.push_back(node_of(rank)); });
  } else if (subject.pid) {
    found.push_back(node_of({subject.host, *subject.pid}));
  }
  return found;
}

void WaitGraph::add_wait(const Finding& wait, const std::vector<size_t>& sources) {
  for (const size_t i : sources) {
    if (nodes_[i].wait == nullptr || (wait.waits_for.is_known() && !nodes_[i].waits_for_known()))
      nodes_[i].wait = &wait;
  }
  if (!wait.waits_for.is_known()) return;
  Edge edge{sources.size()};
  wait.waits_for.ranks.for_each([&](int64_t rank) { edge.targets.push_back(node_of(rank)); });
  if (wait.waits_for.process) edge.targets.push_back(node_of(*wait.waits_for.process));
  for (const size_t i : edge.targets) ++nodes_[i].waiters;
  for (const size_t i : sources) edges_from_.emplace(i, edges_.size());
  edges_.push_back(std::move(edge));
}

std::vector<const WaitGraph::Node*> WaitGraph::cycle() const {
  std::vector<size_t> waiters;
  std::vector<size_t> unawaited;
  for (const Node& node : nodes_) {
    if (node.waiters == 0) unawaited.push_back(waiters.size());
    waiters.push_back(node.waiters);
  }
  std::vector<size_t> sources;
  for (const Edge& edge : edges_) sources.push_back(edge.sources);
  while (!unawaited.empty()) {
    auto [edge, end] = edges_from_.equal_range(unawaited.back());
    for (unawaited.pop_back(); edge != end; ++edge) {
      if (--sources[edge->second] > 0) continue;
      for (const size_t target : edges_[edge->second].targets) {
        if (--waiters[target] == 0) unawaited.push_back(target);
      }
    }
  }
  std::vector<const Node*> rest;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (waiters[i] > 0 && nodes_[i].waits_for_known()) rest.push_back(&nodes_[i]);
  }
  return rest;
}

}  // namespace sonde::verdict
