#include "agent/sampling/tree_writer.h"

#include <utility>

#include "agent/sampling/sampler.h"
#include "unwind/recorder.h"

namespace sonde::agent {
namespace {

template <typename Item>
class Batch {
 public:
  Batch(record::Sink& sink, record::Type type) : sink_(sink), type_(type) {}
  Batch(const Batch&) = delete;
  ~Batch() { flush(); }

  void add(const Item& item) {
    items_[size_++] = item;
    if (size_ == items_.size()) flush();
  }

 private:
  void flush() {
    const Bytes bytes = bytes_of(items_).first(std::exchange(size_, 0) * sizeof(Item));
    if (!bytes.empty()) sink_.append(type_, bytes, {});
  }

  record::Sink& sink_;
  record::Type type_;
  std::array<Item, 512> items_;
  size_t size_ = 0;
};

uint64_t tag_of(std::span<const TreeNode> nodes, const TreeNode* node) {
  while (node->raw.parent != record::kNoParent) node = &nodes[node->raw.parent];
  return node->raw.address >> 8;
}

}  // namespace

void TreeWriter::write(record::Sink& sink, uint64_t bit, uint64_t lowest_tag) {
  credit_waits();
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
  const size_t first_new = nodes_;
  for (Batch<record::ProfileNode> batch(sink, record::Type::profile_nodes);
       nodes_ < nodes.size();) {
    batch.add(nodes[nodes_++].raw);
  }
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
