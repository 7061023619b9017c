#include "system/model.h"

#include <algorithm>
#include <map>

#include "record/reader.h"

namespace sonde::system {

double Process::total_at(ProcessSample::Counter counter, int64_t time_ns) const {
  const size_t next = std::ranges::upper_bound(times_ns, time_ns) - times_ns.begin();
  const auto value = [&](size_t i) { return static_cast<double>(samples[i].counters[counter]); };
  if (next == 0 || next == samples.size()) return value(next == 0 ? 0 : next - 1);
  const double part = static_cast<double>(time_ns - times_ns[next - 1]) /
                      static_cast<double>(times_ns[next] - times_ns[next - 1]);
  return value(next - 1) + part * (value(next) - value(next - 1));
}

double Process::rate(ProcessSample::Counter counter, int64_t begin_ns, int64_t end_ns) const {
  begin_ns = std::max(begin_ns, times_ns.front());
  end_ns = std::min(end_ns, times_ns.back());
  if (end_ns <= begin_ns) return 0;
  return std::max(total_at(counter, end_ns) - total_at(counter, begin_ns), 0.0) * 1e9 /
         static_cast<double>(end_ns - begin_ns);
}

double Node::rate(int64_t NodeSample::* total) const {
  const auto elapsed = static_cast<double>(samples.back().time_ns - samples.front().time_ns);
  const double growth =
      static_cast<double>(samples.back().*total) - static_cast<double>(samples.front().*total);
  return elapsed > 0 ? std::max(growth, 0.0) * 1e9 / elapsed : 0;
}

void History::read(const std::string& path, Bytes content, Warnings& warnings) {
  Node node;
  std::map<int32_t, Process> own;
  bool is_in_order = false;  // The clock may have been set back.
  for (const record::Record& record : record::read_records(path, content, warnings)) {
    Cursor cursor(record.payload);
    if (record.type == record::Type::process) {
      cursor.read<record::Process>();
      node.host = cursor.string();
    } else if (record.type == record::Type::node_sample) {
      const auto sample = cursor.read<NodeSample>();
      is_in_order = sample.time_ns > (node.samples.empty() ? 0 : node.samples.back().time_ns) &&
                    sample.time_ns < INT64_MAX / 2;
      if (is_in_order) node.samples.push_back(sample);
    } else if (record.type == record::Type::process_sample && is_in_order) {
      const auto sample = cursor.read<ProcessSample>();
      Process& process = own[sample.pid];
      if (!process.samples.empty() && process.times_ns.back() == node.samples.back().time_ns)
        continue;
      process.times_ns.push_back(node.samples.back().time_ns);
      process.samples.push_back(sample);
    }
  }
  for (auto& [pid, process] : own) processes.emplace_back(std::move(process)).host = node.host;
  if (!node.samples.empty()) nodes.push_back(std::move(node));
}

}  // namespace sonde::system
