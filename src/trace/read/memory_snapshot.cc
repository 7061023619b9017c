// A pickle of torch.cuda.memory._snapshot(): segments of blocks, and a history for each device.
#include "base/plain_data.h"
#include "job/runtimes.h"
#include "trace/read/readers.h"

namespace sonde::trace {
namespace {

using plain::Value;

constexpr size_t kLargestSnapshot = size_t{1} << 30;
constexpr size_t kMostHolders = 100;
constexpr size_t kMostFrames = 64;

int64_t bytes_in(const Value& value) {
  return std::clamp<int64_t>(value.integer, 0, int64_t{1} << 50);
}

class SnapshotReader {
 public:
  SnapshotReader(std::string path, size_t size)
      : path_(std::move(path)), steps_left_(kMostFrames * size) {}

  void take_segment(const Value& segment) {
    Device& device = devices_[segment["device"].integer];
    ++device.use.segments;
    accumulate(device.use.reserved, bytes_in(segment["total_size"]));
    accumulate(device.use.allocated, bytes_in(segment["allocated_size"]));
    for (const Value* block : segment["blocks"].items) {
      spend(*block);
      const int64_t size = bytes_in((*block)["size"]);
      const std::string_view state = (*block)["state"].text;
      if (state == "inactive") device.use.largest_free = std::max(device.use.largest_free, size);
      if (state != "active_allocated") continue;
      // Before PyTorch 2.1, the frames were in a block's history.
      const Value& frames = (*block)["frames"].items.empty() ? (*block)["history"].at(0)["frames"]
                                                             : (*block)["frames"];
      MemoryHolder own = holder_of(frames);
      MemoryHolder& holder = device.holders.try_emplace(own.stack, own).first->second;
      accumulate(holder.bytes, size);
      ++holder.blocks;
    }
  }

  // The history ends at the snapshot, so the peak is found going back.
  void take_history(int64_t number, const Value& entries) {
    if (entries.items.empty()) return;
    MemoryUse& use = devices_[number].use;
    use.history = std::ssize(entries.items);
    double allocated = static_cast<double>(use.allocated);
    for (auto entry = entries.items.rbegin(); entry != entries.items.rend(); ++entry) {
      spend(**entry);
      const std::string_view action = (**entry)["action"].text;
      allocated +=
          static_cast<double>(bytes_in((**entry)["size"])) * (action == "alloc"            ? -1
                                                              : action == "free_requested" ? 1
                                                                                           : 0);
      use.peak = std::max(use.peak, static_cast<int64_t>(std::clamp(allocated, 0.0, 1e18)));
      use.failures += action == "oom" ? 1 : 0;
    }
  }

  void finish(const Source& source, Builder& builder) {
    for (auto& [number, device] : devices_) {
      MemoryUse& use = builder.reported.memory.emplace_back(std::move(device.use));
      use.rank = source.rank;
      use.device = number;
      use.peak = std::max(use.peak, use.allocated);
      for (auto& [stack, holder] : device.holders) use.holders.push_back(std::move(holder));
      std::ranges::stable_sort(use.holders, std::greater(), &MemoryHolder::bytes);
      use.holders.resize(std::min(use.holders.size(), kMostHolders));
    }
  }

  // A pickle may hold one list many times over.
  void spend(const Value& value, size_t more = 0) {
    const size_t cost = 1 + value.items.size() + more;
    if (cost > steps_left_)
      fail("{}: this pickle repeats its parts too often to be a snapshot", path_);
    steps_left_ -= cost;
  }

 private:
  struct Device {
    MemoryUse use;
    std::map<std::vector<std::string>, MemoryHolder> holders;
  };

  MemoryHolder holder_of(const Value& frames) {
    MemoryHolder holder;
    spend(frames);
    for (const Value* frame : frames.items) {
      spend(*frame);
      const std::string_view file = (*frame)["filename"].text.substr(0, 512);
      if (holder.stack.size() == kMostFrames || !(file.ends_with(".py") || file.starts_with('<')))
        continue;
      holder.stack.push_back(fmt::format("{} at {}:{}", (*frame)["name"].text.substr(0, 256),
                                         base_name(file), (*frame)["line"].integer));
      if (holder.place.empty() && job::owner_of_source(file) == job::Owner::user)
        holder.place = holder.stack.back();
    }
    if (holder.place.empty() && !holder.stack.empty()) holder.place = holder.stack[0];
    return holder;
  }

  std::string path_;
  size_t steps_left_;
  std::map<int64_t, Device> devices_;
};

}  // namespace

bool read_memory_snapshot(const File& file, const Source& source, Builder& builder) {
  const Blob content = file.read(kLargestSnapshot);
  const plain::Document document = plain::parse_pickle(file.name(), content.bytes);
  const Value& root = *document.root;
  const Value& segments = root.kind == Value::list ? root : root["segments"];
  if (segments.kind != Value::list ||
      (root.kind == Value::list && segments.at(0)["blocks"].kind != Value::list))
    return false;
  SnapshotReader reader(file.name(), content.bytes.size());
  for (const Value* segment : segments.items) {
    reader.spend(*segment);
    reader.take_segment(*segment);
  }
  for (int64_t number = 0; const Value* entries : root["device_traces"].items)
    reader.take_history(number++, *entries);
  reader.finish(source, builder);
  return true;
}

}  // namespace sonde::trace
