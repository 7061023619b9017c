#include "stacks/resolve/resolver.h"

#include "base/parallel.h"
#include "base/text.h"
#include "stacks/resolve/identity.h"
#include "symbols/demangle.h"
#include "unwind/instructions.h"

namespace sonde::stacks {
namespace {

using symbols::Detail;

constexpr const char* kSupplyFile =
    "give the folder with the very file that ran in --symbol_path, or use --sysroot";

std::string misplaced_symbol(ModuleFile& file, uint64_t bias, std::span<Frame* const> frames) {
  for (const Frame* frame : frames) {
    if (!frame->symbol.empty() && file.has_elsewhere(frame->symbol, frame->pc - bias)) {
      return fmt::format("its layout has {} at another address than the dump", frame->symbol);
    }
  }
  return {};
}

std::shared_ptr<const Problem> problem(std::string reason, std::string remedy) {
  return std::make_shared<const Problem>(Problem{std::move(reason), std::move(remedy)});
}

std::shared_ptr<const Problem> lack_of_detail(Detail detail) {
  constexpr const char* kRemedy =
      "build it with -g, install its debug package, or give its debug file in --symbol_path";
  static const auto kNoLines = problem("no debug information, so no source lines", kRemedy);
  static const auto kNoNames = problem("stripped, so only exported functions have names", kRemedy);
  return detail >= Detail::some_lines ? nullptr : detail == Detail::symbols ? kNoLines : kNoNames;
}

// Text dumps do not say which frames a signal interrupted, but the code above them does.
void mark_signal_frames(Thread& thread, const Process& process,
                        std::span<ModuleFile* const> files) {
  for (size_t i = 0; i < thread.frames.size(); ++i) {
    Frame& frame = thread.frames[i];
    if (frame.module < 0) continue;
    const Module& module = process.modules[frame.module];
    const elf::Image* image =
        files[frame.module] != nullptr ? files[frame.module]->image() : nullptr;
    const unwind::Machine* machine =
        image != nullptr ? unwind::find_machine(image->machine()) : nullptr;
    const bool is_trampoline =
        machine != nullptr
            ? is_signal_return(*machine, image->at_address(frame.pc - *module.bias))
            : frame.symbol == "__kernel_rt_sigreturn" || frame.symbol == "__restore_rt";
    if (!is_trampoline) continue;
    frame.flags |= record::kSignalReturn;
    if (i + 1 < thread.frames.size()) thread.frames[i + 1].flags |= record::kInterrupted;
  }
}

// Where only the layout identifies a file, a rebuild that kept every page in place passes. Its
// return addresses then land in the middle of other instructions.
void doubt_strays(Module& module, const elf::Image& image, std::span<Frame* const> frames) {
  const size_t strays = module.build_id.empty() ? count_strays(image, *module.bias, frames) : 0;
  const size_t callers =
      std::ranges::count_if(frames, [](const Frame* frame) { return !frame->is_exact(); });
  if (strays > 0 && 2 * strays >= callers) {
    module.problem =
        problem(fmt::format("{} is probably another build, and its names wrong: the dump's "
                            "return addresses do not follow calls in it",
                            image.path()),
                kSupplyFile);
  }
}

// The writer's own name is better than none.
void fill_in_unknown(Frame& frame) {
  static const auto kUnknown = std::make_shared<const Levels>(1);
  if (!frame.levels) frame.levels = kUnknown;
  if (frame.symbol.empty() || !frame.levels->back().function.empty()) return;
  Levels levels = *frame.levels;
  levels.back().function = symbols::source_name(frame.symbol);
  frame.levels = std::make_shared<const Levels>(std::move(levels));
}

// The recorders' wrappers and thread are no part of the job, unless they have crashed it.
void hide_recorders(Process& process) {
  const auto is_recorder = [](const Module& module) {
    const std::string_view name = base_name(module.path);
    return name == record::kRecorderName || name == record::kLaunchRecorderName ||
           name == "libsonde_tracer.so" || name == "libsonde_runtimes.so";
  };
  if (std::ranges::none_of(process.modules, is_recorder)) return;
  const auto is_recorders = [&](const Frame& frame) {
    return frame.module >= 0 && is_recorder(process.modules[frame.module]);
  };
  const auto is_dumper = [](const Thread& thread) {
    return !thread.crashed && thread.name.starts_with(record::kDumperName);
  };
  std::erase_if(process.threads, is_dumper);
  std::erase_if(process.earlier, is_dumper);
  process.for_each_thread([&](Thread& thread) {
    const bool is_at_fault =
        thread.crashed && !thread.frames.empty() && is_recorders(thread.frames[0]);
    if (!is_at_fault) std::erase_if(thread.frames, is_recorders);
  });
}

}  // namespace

ModuleFile& Resolver::file_for(const std::string& key, const elf::ImagePtr& image,
                               const std::string& build_id, const std::string& root,
                               uint64_t fingerprint) {
  symbols::SearchPaths paths = paths_;
  if (paths.sysroot.empty()) paths.sysroot = root;
  return files_.try_emplace(key, image, build_id, std::move(paths), warnings_, fingerprint)
      .first->second;
}

const std::vector<Resolver::Candidate>& Resolver::candidates(const Module& module) {
  const auto [entry, is_new] = candidates_.try_emplace(module.path + '\0' + module.alias + '\0' +
                                                       module.build_id + '\0' + module.open_path);
  if (!is_new) return entry->second;
  std::vector<Candidate> places;
  if (!module.open_path.empty()) places.push_back({module.open_path});
  for (const std::string& name : {module.path, module.alias}) {
    if (name.empty()) continue;
    for (std::string& path : paths_.candidates(name)) places.push_back({std::move(path)});
    places.back().is_original = true;
  }
  std::ranges::stable_partition(places, [](const Candidate& place) { return !place.is_original; });
  for (std::string& path : paths_.by_build_id(module.build_id, ""))
    places.push_back({std::move(path)});
  for (Candidate& place : places) {
    if (!is_regular_file(place.path)) continue;
    try {
      const elf::ImagePtr image = elf::Image::open(place.path);
      // Copies of one build, as in many containers, share their debug information.
      const std::string id = image->build_id();
      const std::string key =
          id.empty() ? real_path(place.path) : fmt::format("{} {}", id, image->bytes().size());
      place.file = &file_for(key, image, id, module.root);
    } catch (const Error&) {
      place.file = nullptr;
    }
    entry->second.push_back(std::move(place));
  }
  return entry->second;
}

ModuleFile* Resolver::find_without_binary(const Module& module) {
  try {
    if (!module.image.bytes.empty()) {
      return &file_for(module.path + module.build_id,
                       std::make_shared<elf::Image>(module.path, module.image), "", "");
    }
  } catch (const Error& error) {
    warnings_.add(error.what());
  }
  const std::string key = symbols::name_key(module.build_id, module.fingerprint);
  if (key.empty() || !module.bias) return nullptr;
  ModuleFile& file = file_for(key, nullptr, module.build_id, module.root, module.fingerprint);
  return file.symbolizer().detail() > Detail::none ? &file : nullptr;
}

ModuleFile* Resolver::find_file(Module& module, uint16_t machine, std::span<Frame* const> frames) {
  std::string rejected;
  for (const auto& [path, file, is_original] : candidates(module)) {
    std::string why = file == nullptr ? "it is no readable ELF file"
                                      : contradiction(module, *file->image(), machine, frames);
    if (why.empty() && module.build_id.empty()) {
      why = module.deleted && is_original
                ? "the file that ran was deleted, so this is a replacement"
                : misplaced_symbol(*file, load_bias(module, *file->image()), frames);
    }
    if (why.empty()) return file;
    if (rejected.empty())
      rejected = fmt::format("{} is not used: {}", path == module.path ? "the file" : path, why);
  }
  if (ModuleFile* file = find_without_binary(module)) return file;
  if (module.path.starts_with('[')) return nullptr;
  module.problem = problem(rejected.empty() ? "the file is not found" : rejected, kSupplyFile);
  return nullptr;
}

job::Owner Resolver::owner_of(const std::string& path) {
  const auto [entry, is_new] = owners_.try_emplace(path);
  if (is_new) entry->second = job::owner_of_binary(path);
  return entry->second;
}

// True if every frame was known already.
bool Resolver::ask(Process& process) {
  std::vector<std::vector<Frame*>>& frames = frames_by_module_;
  frames.resize(process.modules.size());
  for (std::vector<Frame*>& own : frames) own.clear();
  process.for_each_thread([&](Thread& thread) {
    for (Frame& frame : thread.frames) {
      if (frame.module >= 0 && !frame.levels) frames[frame.module].push_back(&frame);
    }
  });
  std::vector<ModuleFile*> files(frames.size());
  for (size_t i = 0; i < files.size(); ++i) {
    Module& module = process.modules[i];
    if (!frames[i].empty()) module.owner = owner_of(module.path);
    if (!frames[i].empty()) files[i] = find_file(module, process.machine, frames[i]);
    if (files[i] == nullptr) continue;
    if (files[i]->image() != nullptr) module.bias = load_bias(module, *files[i]->image());
    module.is_usable = true;
    module.modified_s = files[i]->modified_s();
    if (!module.path.starts_with('['))
      module.problem = lack_of_detail(files[i]->symbolizer().detail());
  }
  if (!process.marks_signal_frames) {
    for (Thread& thread : process.threads) mark_signal_frames(thread, process, files);
  }
  bool is_known = true;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i] == nullptr) continue;
    Module& module = process.modules[i];
    if (files[i]->image() != nullptr) doubt_strays(module, *files[i]->image(), frames[i]);
    for (Frame* frame : frames[i])
      is_known &= files[i]->ask(*frame, frame->lookup_address() - *module.bias);
  }
  return is_known;
}

// Most ranks of a large job have only addresses that earlier ones had, and are done in one visit.
void Resolver::resolve(std::span<Process* const> processes) {
  constexpr size_t kBatch = 1024;
  const auto finish = [](Process* process) {
    process->for_each_thread([](Thread& t) { std::ranges::for_each(t.frames, fill_in_unknown); });
  };
  std::vector<Process*> pending;
  for (Process* const& process : processes) {
    hide_recorders(*process);
    if (ask(*process)) {
      finish(process);
    } else {
      pending.push_back(process);
    }
    if (pending.size() < kBatch && &process != &processes.back()) continue;
    std::vector<ModuleFile*> files;
    for (auto& [key, file] : files_) files.push_back(&file);
    parallel_for(files.size(), [&](size_t i) { files[i]->answer(); });
    std::ranges::for_each(std::exchange(pending, {}), finish);
  }
}

void Resolver::resolve(std::vector<Process>& processes) {
  std::vector<Process*> pointers;
  for (Process& process : processes) pointers.push_back(&process);
  resolve(pointers);
}

void report_problems(const Process& process, Warnings& warnings) {
  for (const Module& module : process.modules) {
    if (module.problem) {
      warnings.add(
          fmt::format("{}: {}; {}", module.path, module.problem->reason, module.problem->remedy));
    }
  }
}

}  // namespace sonde::stacks
