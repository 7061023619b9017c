#include "stacks/read/launch_record.h"

#include <set>

#include "stacks/read/carried_traceback.h"
#include "stacks/read/snapshot_records.h"

namespace sonde::stacks {

using record::launches::kSlots;

LaunchRecord::LaunchRecord(std::string path, Blob content, Warnings& warnings)
    : path_(std::move(path)), content_(std::move(content)) {
  using record::launches::kStacksOffset;
  Cursor cursor(content_.bytes);
  header_ = cursor.read<record::launches::Header>();
  if (!cursor.ok() || header_.magic != record::launches::Header().magic)
    fail("{}: not a record of launches, or cut off inside its header", path_);
  if (header_.version > record::kVersion) {
    fail("{}: written in format {} by a newer sonde; this one reads up to {}", path_,
         header_.version, record::kVersion);
  }
  const size_t used = std::min<size_t>(header_.used, content_.bytes.size());
  if (used < kStacksOffset) fail("{}: cut off at offset {}, among its launches", path_, used);
  read_slots(cursor);
  read_stacks(content_.bytes.subspan(kStacksOffset, used - kStacksOffset), warnings);
}

void LaunchRecord::read_slots(Cursor cursor) {
  for (size_t i = 0; i < kSlots; ++i) {
    const auto slot = cursor.read<Slot>();
    if (slot.state != record::launches::State::empty && slot.number % kSlots == i)
      launches_.push_back(slot);
  }
  for (const record::launches::Overflow& overflow : header_.overflows) {
    if (overflow.last != 0) launches_.push_back(overflow.first);
  }
  std::ranges::sort(launches_, {}, &Slot::number);
}

void LaunchRecord::read_stacks(Bytes bytes, Warnings& warnings) {
  for (const record::Record& record : record::read_records(path_, bytes, warnings)) {
    if (record.type == record::Type::module) modules_.push_back(record);
    if (record.type == record::Type::profile_names) names_ += as_text(record.payload);
    if (record.type != record::Type::profile_nodes) continue;
    for (Cursor nodes(record.payload); nodes.remaining() >= sizeof(record::ProfileNode);)
      nodes_.push_back(nodes.read<record::ProfileNode>());
  }
}

std::string LaunchRecord::host() const {
  return {header_.host.begin(), std::ranges::find(header_.host, '\0')};
}

std::vector<LaunchRecord::Slot> LaunchRecord::unfinished() const {
  std::vector<Slot> open;
  std::ranges::copy_if(launches_, std::back_inserter(open), [](const Slot& slot) {
    return slot.state != record::launches::State::done;
  });
  return open;
}

bool LaunchRecord::has_lost_unfinished() const {
  return std::ranges::any_of(header_.overflows, [](const record::launches::Overflow& overflow) {
    return overflow.last > overflow.first.number;
  });
}

std::string_view LaunchRecord::name_of(uint32_t site, int32_t kind) const {
  if (site >= nodes_.size() || nodes_[site].module != kind) return {};
  return Cursor(as_bytes(names_), nodes_[site].address).string();
}

std::string_view LaunchRecord::kernel_of(uint32_t site) const {
  return name_of(site, record::launches::kKernel);
}

std::string_view LaunchRecord::call_of(uint32_t site) const {
  return name_of(site, record::launches::kCall);
}

Process LaunchRecord::stack_of(uint32_t site) const {
  Process process{.source = path_, .host = host(), .pid = header_.pid, .machine = header_.machine};
  Thread& thread = process.threads.emplace_back();
  std::set<int32_t> used;
  // A parent comes before its children, so a damaged file cannot make this go round.
  for (uint32_t at = site; at < nodes_.size() && nodes_[at].parent < at;) {
    const record::ProfileNode& node = nodes_[at = nodes_[at].parent];
    if (node.module == record::kRoot) {
      thread.end = static_cast<record::End>(node.address);
    } else if (node.module == record::kPythonMethod) {
      Cursor name(as_bytes(names_), node.address);
      const uint32_t line = name.u32();
      const std::string_view function = name.string();
      thread.frames.push_back(python_frame(function, name.string(), line));
    } else {
      thread.frames.emplace_back().pc = node.address;
      used.insert(node.module);
    }
  }
  std::vector<record::Record> modules;
  for (const int32_t number : used) {
    if (number >= 0 && number < std::ssize(modules_)) modules.push_back(modules_[number]);
  }
  read_modules(modules, ModuleChoice::used, process);
  std::erase_if(thread.frames, [&](const Frame& frame) {
    return frame.module >= 0 &&
           base_name(process.modules[frame.module].path).starts_with("libsonde_");
  });
  return process;
}

}  // namespace sonde::stacks
