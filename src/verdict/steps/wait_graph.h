// Who waits for whom. Its nodes are ranks, their workers, and the processes of a job without ranks.
#pragma once

#include <unordered_map>

#include "verdict/steps/steps.h"

namespace sonde::verdict {

class WaitGraph {
 public:
  struct Node {
    std::optional<int64_t> rank;        // Absent in a worker.
    const Finding* position = nullptr;  // The most telling.
    const Finding* wait = nullptr;      // One that names whom it waits for, if any does.
    size_t waiters = 0;                 // How many findings wait for it.

    bool waits_for_known() const { return wait != nullptr && wait->waits_for.is_known(); }
    // What is said of it, with itself alone as the subject.
    Explanation::Cause as_cause(const Finding& finding) const;
  };

  explicit WaitGraph(const Findings& findings);

  const std::vector<Node>& nodes() const { return nodes_; }

  // Those that remain once every node that nobody waits for is taken away, again and again.
  std::vector<const Node*> cycle() const;

 private:
  struct Edge {
    size_t sources = 0;
    std::vector<size_t> targets;
  };

  size_t node_of(int64_t rank);
  size_t node_of(const job::ProcessId& process);
  std::vector<size_t> nodes_of(const job::Subject& subject);
  void add_wait(const Finding& wait, const std::vector<size_t>& sources);

  std::vector<Node> nodes_;
  std::unordered_map<int64_t, size_t> by_rank_;
  std::map<job::ProcessId, size_t> by_process_;
  // One for each finding, so that n ranks that wait for m others cost n + m.
  std::vector<Edge> edges_;
  std::multimap<size_t, size_t> edges_from_;
};

}  // namespace sonde::verdict
