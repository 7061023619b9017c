#include "agent/sampling/tree_writer.h"

#include "agent/sampling/batch.h"
#include "agent/sampling/sampler.h"
#include "unwind/recorder.h"

namespace sonde::agent {
namespace {

uint64_t tag_of(std::span<const TreeNode> nodes, const TreeNode* node) {
  while (node->raw.parent != record::kNoParent) node = &nodes[node->raw.parent];
  return node->raw.address >> 8;
}

}  // namespace

std::span<TreeNode> TreeWriter::write_stacks(record::Sink& sink) {
  const std::span<TreeNode> nodes = tree_nodes();
  for (const KnownModule& module : known_modules().subspan(modules_)) {
    add_module(sink, module);
    ++modules_;
    const StackRange none;
    RunningSpace space(none, Urgency::can_fail);
    if (module.path == unwind::kVdso) add_module_image(sink, space, module);
  }
  for (Bytes names = tree_names(); name_bytes_ < names.size();) {
    const Bytes piece =
        names.subspan(name_bytes_, std::min<size_t>(names.size() - name_bytes_, 32768));
    sink.append(record::Type::profile_names, piece, {});
    name_bytes_ += piece.size();
  }
  for (Batch<record::ProfileNode> batch(sink, record::Type::profile_nodes);
       nodes_ < nodes.size();) {
    batch.add(nodes[nodes_++].raw);
  }
  return nodes;
}

void TreeWriter::write(record::Sink& sink, uint64_t bit, uint64_t lowest_tag) {
  credit_waits();
  const size_t first_new = nodes_;
  const std::span<TreeNode> nodes = write_stacks(sink);
  Batch<record::ProfileCount> counts(sink, record::Type::profile_counts);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const uint64_t samples = nodes[i].samples.load(std::memory_order_relaxed);
    if (samples == (i < first_new ? nodes[i].written : 0)) continue;
    nodes[i].written = samples;
    const uint64_t tag = bit == 0 ? 0 : tag_of(nodes, &nodes[i]);
    if ((tag & bit) == bit && tag >= lowest_tag) counts.add({i, samples});
  }
  sink.add(record::ProfileTotals{sampling.settings.period_ns, sampling.lost, sampling.taken,
                                 sampling.running, sampling.settings.clock,
                                 sampling.settings.wall});
}

void write_slice(record::Sink& sink, const record::ProfileSpan& span) {
  sink.add(span);
  Batch<record::ProfileCount> counts(sink, record::Type::profile_counts);
  const std::span<TreeNode> nodes = tree_nodes();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].written != nodes[i].sliced) counts.add({i, nodes[i].written - nodes[i].sliced});
    nodes[i].sliced = nodes[i].written;
  }
}

}  // namespace sonde::agent
