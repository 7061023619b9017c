#include "stacks/read/core/gpu_core.h"

#include "base/archive.h"
#include "base/text.h"
#include "stacks/device_fault.h"
#include "stacks/read/core/gpu_tables.h"
#include "stacks/resolve/module_file.h"
#include "symbols/demangle.h"

namespace sonde::stacks {
namespace gpu {
namespace {

// How much a dump says of a fault.
enum class Grasp : uint8_t { none, running, multiprocessor, warp, lane };

struct Spot {
  Grasp grasp = Grasp::none;
  uint32_t exception = 0;
  uint64_t pc = 0;
  bool is_precise = false;  // Otherwise the thread has run on since.
  Row<Device> device = {};
  std::optional<Block> block;
  std::optional<Row<Lane>> lane;
};

void keep_better(Spot& best, const Spot& spot) {
  if (std::pair(spot.grasp, spot.is_precise) > std::pair(best.grasp, best.is_precise)) best = spot;
}

void search_warp(const Tables& tables, const Row<Warp>& warp, Spot spot, Spot& best) {
  spot.is_precise = warp.has_error_pc != 0;
  spot.pc = warp.error_pc;
  spot.grasp = spot.is_precise ? Grasp::warp : Grasp::running;
  keep_better(best, spot);
  for (const Row<Lane>& lane : tables.rows<Lane>(warp.row)) {
    if (lane.exception == 0) continue;
    spot.grasp = Grasp::lane;
    spot.exception = lane.exception;
    spot.lane = lane;
    if (!spot.is_precise) spot.pc = lane.pc;
    return keep_better(best, spot);
  }
}

Spot find_fault(const Tables& tables) {
  Spot best;
  for (const Row<Device>& device : tables.rows<Device>()) {
    for (const Row<Multiprocessor>& unit : tables.rows<Multiprocessor>(device.row)) {
      Spot spot{Grasp::multiprocessor, unit.exception, unit.has_error_pc != 0 ? unit.error_pc : 0,
                unit.has_error_pc != 0, device};
      if (unit.exception != 0) keep_better(best, spot);
      for (const Row<Block>& block : tables.rows<Block>(unit.row)) {
        spot.block = block;
        for (const Row<Warp>& warp : tables.rows<Warp>(block.row))
          search_warp(tables, warp, spot, best);
      }
    }
  }
  return best;
}

// By the numbers of CUDBGException_t.
job::Message exception_message(uint32_t number) {
  switch (number) {
    case 4:
    case 25:
    case 26:
    case 27:
    case 28: return {"gpu-exception.instruction"};
    case 5:
    case 17: return {"gpu-exception.range"};
    case 6: return {"gpu-exception.misaligned"};
    case 7: return {"gpu-exception.space"};
    case 8:
    case 23:
    case 24: return {"gpu-exception.pc"};
    case 9:
    case 35: return {"gpu-exception.stack"};
    case 10:
    case 14:
    case 30: return {"gpu-exception.address"};
    case 12: return {"gpu-exception.assert"};
    case 19: return {"gpu-exception.canary"};
    case 0:
    case ~uint32_t{0}: return {"gpu-exception.unknown"};
    default: return {"gpu-exception.other", {{"number", int64_t{number}}}};
  }
}

// The cubins in a dump, which have the addresses at which they ran.
class Code {
 public:
  Code(const elf::Image& core, Warnings& warnings) : warnings_(warnings) {
    for (const elf::Section& section : core.sections()) {
      if (section.type != kRelocatedCode) continue;
      try {
        images_.push_back(std::make_shared<const elf::Image>(
            fmt::format("{}({})", core.path(), section.name), core.stored(section)));
      } catch (const Error& error) {
        warnings.add(error.what());
      }
    }
  }

  // The answer lasts as long as this does.
  symbols::Answer lookup(uint64_t address) {
    const auto holds = [&](const elf::Section& section) {
      return section.is_code() && address - section.address < section.size;
    };
    for (const elf::ImagePtr& image : images_) {
      if (image->is_unlinked() || std::ranges::none_of(image->sections(), holds)) continue;
      auto& symbolizer = symbolizers_
                             .try_emplace(image.get(), image, "", symbols::SearchPaths(), warnings_,
                                          symbols::Symbolizer::Cache::ignore)
                             .first->second;
      return symbolizer.lookup({&address, 1})[0];
    }
    return {};
  }

  Frame frame(uint64_t pc, bool is_innermost) {
    Frame frame;
    frame.pc = pc;
    frame.flags = is_innermost ? record::kInterrupted : 0;
    frame.module = 0;
    frame.is_given = true;
    const symbols::Answer answer = lookup(frame.lookup_address());
    Levels levels = to_levels(answer);
    // A function that was not inlined is a copy inside its kernel, named $kernel$function.
    if (std::string& name = levels.back().function; name.starts_with('$'))
      name = symbols::demangle(name.substr(name.rfind('$') + 1));
    frame.levels = std::make_shared<const Levels>(std::move(levels));
    return frame;
  }

 private:
  Warnings& warnings_;
  std::vector<elf::ImagePtr> images_;
  std::map<const elf::Image*, symbols::Symbolizer> symbolizers_;
};

Thread thread_of(const Tables& tables, const Spot& spot, Code& code) {
  constexpr size_t kDeepest = 1024;
  Thread thread{.crashed = true, .end = record::End::complete};
  if (spot.pc != 0) thread.frames.push_back(code.frame(spot.pc, true));
  if (!spot.lane) return thread;
  std::vector<Row<Caller>> callers = tables.rows<Caller>(spot.lane->row);
  std::ranges::sort(callers, {}, [](const Caller& caller) { return caller.level; });
  callers.resize(std::min(callers.size(), kDeepest));
  for (const Caller& caller : callers) {
    if (caller.address != 0) thread.frames.push_back(code.frame(caller.address, false));
  }
  return thread;
}

// Without its block, the kernel is known only if the device ran no other.
std::string kernel_of(const Tables& tables, const Spot& spot, Code& code) {
  const std::vector<Row<Grid>> grids = tables.rows<Grid>(spot.device.row);
  for (const Grid& grid : grids) {
    if (spot.block ? grid.id == spot.block->grid : grids.size() == 1)
      return std::string(code.lookup(grid.entry).symbol);
  }
  return {};
}

// core_TIME_HOST_PID.nvcudmp, which is the driver's default too.
void read_name(std::string_view path, DeviceFault& fault, Process& process) {
  std::string_view name = base_name(without_compression(path));
  if (!take_prefix(name, "core_") || !name.ends_with(".nvcudmp")) return;
  name = name.substr(0, name.rfind('.'));
  const size_t first = name.find('_');
  const size_t last = name.rfind('_');
  const int32_t pid = record::parse_count(name.substr(last + 1));
  if (first == last || pid <= 0) return;
  fault.host = name.substr(first + 1, last - first - 1);
  fault.pid = pid;
  if (const double time_s = parse_number(name.substr(0, first)).value_or(0);
      time_s > 0 && time_s < 4e9)
    process.time_ns = static_cast<int64_t>(time_s) * 1'000'000'000;
}

}  // namespace
}  // namespace gpu

Process read_gpu_core(const elf::Image& image, Warnings& warnings) {
  if (!image.damage().empty()) fail("{}", image.damage());
  const gpu::Tables tables(image);
  const gpu::Spot spot = gpu::find_fault(tables);
  gpu::Code code(image, warnings);
  DeviceFault fault{.kernel = kernel_of(tables, spot, code),
                    .exception = gpu::exception_message(spot.exception),
                    .device = spot.device.number,
                    .is_precise = spot.is_precise};
  if (spot.grasp <= gpu::Grasp::running) {
    fail("{}: this core dump of a GPU holds no fault{}", image.path(),
         fault.kernel.empty() ? ""
                              : fmt::format("; {} was running", symbols::demangle(fault.kernel)));
  }
  if (spot.block) fault.block = spot.block->index;
  if (spot.lane) fault.thread = spot.lane->thread;
  Process process{.source = image.path(), .machine = EM_CUDA, .marks_signal_frames = true};
  for (const gpu::Metadata& metadata : tables.rows<gpu::Metadata>()) {
    if (metadata.time_s != 0) process.time_ns = metadata.time_s * int64_t{1'000'000'000};
  }
  gpu::read_name(image.path(), fault, process);
  process.modules.push_back({.path = "[gpu]", .is_usable = true, .owner = job::Owner::user});
  process.threads.push_back(thread_of(tables, spot, code));
  process.device_fault = std::make_shared<const DeviceFault>(std::move(fault));
  return process;
}

}  // namespace sonde::stacks
