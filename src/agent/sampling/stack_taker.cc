#include "agent/sampling/stack_taker.h"

#include <utility>

#include "agent/system.h"
#include "record/sink.h"
#include "unwind/dynamic_symbols.h"

namespace sonde::agent {
namespace {

struct Interpreter {
  unwind::Python python;
  const KnownModule* module = nullptr;
  unwind::DynamicSymbols::Symbol evaluator;
  bool is_hidden = false;  // It has no code of the user's.
};

constinit Interpreter interpreter;
std::atomic<bool> has_interpreter;
std::atomic<size_t> modules_searched;
std::atomic<bool> is_searching;

// A program may load its interpreter late, so the search is repeated when there are new modules.
void look_for_interpreter(RunningSpace& space) {
  const std::span<const KnownModule> modules = known_modules();
  if (modules_searched == modules.size() || is_searching.exchange(true)) return;
  for (const KnownModule& module : modules.subspan(modules_searched)) {
    // Any other library could be unloaded while its symbols are read.
    const bool is_likely = &module == modules.data() || unwind::is_python_binary(module.path);
    if (has_interpreter || !is_likely || space.module_at(module.start) != &module) continue;
    const std::array<unwind::Module, 2> candidates = {modules[0], module};
    const unwind::Python python(space, kMachine, candidates);
    if (!python.is_supported() || python.module_start() != module.start) continue;
    interpreter = {python, &module,
                   unwind::DynamicSymbols(space, module).find("_PyEval_EvalFrameDefault"),
                   unwind::is_python_binary(module.path)};
    has_interpreter = true;
  }
  modules_searched = modules.size();
  is_searching = false;
}

bool is_interpreters(uint64_t address) {
  return address - interpreter.module->start < interpreter.module->end - interpreter.module->start;
}

// A freed code object's address is soon used again, but hardly with all the same parts.
uint64_t site_key(RunningSpace& space, const unwind::PythonFrame& frame) {
  const unwind::PythonLayout& layout = interpreter.python.layout();
  uint64_t key = extend_hash(frame.code, frame.offset);
  for (const uint32_t field : {layout.code_name, layout.code_file, layout.code_lines}) {
    key = extend_hash(key, space.peek(frame.code + field));
  }
  return extend_hash(key, space.peek<uint32_t>(frame.code + layout.code_first_line));
}

// Each site is named once, and remembered in a node that is in no stack.
std::optional<uint64_t> name_site(RunningSpace& space, uint64_t key,
                                  const unwind::PythonFrame& frame) {
  if (const TreeNode* known = find_node(key)) return known->raw.address;
  const unwind::Python& python = interpreter.python;
  std::array<char, 256> function;
  std::array<char, 256> qualified;
  std::array<char, 1024> file;
  const std::optional<uint64_t> name =
      add_name({bytes_of(python.line(space, frame)),
                record::terminated(python.function(space, frame.code, function)),
                record::terminated(python.file(space, frame.code, file)),
                bytes_of(space.peek<uint32_t>(frame.code + python.layout().code_first_line)),
                record::terminated(python.qualified_name(space, frame.code, qualified))});
  if (name) add_node(key, nullptr, *name, record::kPythonMethod);
  return name;
}

}  // namespace

unwind::Walk StackTaker::walk(const unwind::Registers& registers) {
  const Trail trail{addresses_.data(), stack_pointers_.data(), kDeepest};
  const auto& values = registers.values;
  const unwind::Walk quick =
      quick_walk(values[kMachine.pc] + 1, values[kMachine.sp], values[kMachine.fp],
                 values[unwind::kArmLink], stack_, urgency_, trail);
  return quick.end != record::End::unknown ? quick : full_walk(registers, stack_, urgency_, trail);
}

// Fills `steps_` from the native frames and Python's. Returns their number, or 0 without the
// latter.
size_t StackTaker::weave(RunningSpace& space, const unwind::Python& python,
                         const unwind::Walk& walked, int tid) {
  const size_t count = walked.count;
  const bool is_whole = walked.end == record::End::complete;
  if (is_whole && std::ranges::none_of(std::span(addresses_).first(count), is_interpreters))
    return 0;
  if (!python.is_state_of(space, python_state_, tid) ||
      current_frame(space, python.layout(), python_state_) == 0) {
    python_state_ = python.thread_state(space, tid);
  }
  if (python_state_ == 0) return 0;
  space.trust(lasting_);
  unwind::PythonWalk frames(space, python.layout(), python_state_);
  unwind::PythonFrame frame;
  const auto advance = [&] { return frames.next(frame) && python.is_code(space, frame.code); };
  bool has_frame = advance();
  if (!has_frame) return 0;
  size_t size = 0;
  for (size_t i = 0, room = kDeepest; i < count; ++i) {
    const bool is_last = i + 1 == count;
    const bool is_shown = !interpreter.is_hidden || !is_interpreters(addresses_[i]);
    // Where the native stack is cut off, the rest of Python's is outside it.
    if (is_shown && is_last && !is_whole) steps_[size++] = {addresses_[i]};
    bool evaluates = addresses_[i] - 1 - interpreter.evaluator.address < interpreter.evaluator.size;
    while (has_frame && room > 0 &&
           (is_last || (frame.anchor == 0 ? std::exchange(evaluates, false)
                                          : frame.anchor < stack_pointers_[i + 1]))) {
      steps_[size++] = {site_key(space, frame), frame.code, frame.offset};
      has_frame = advance() && --room > 0;
    }
    if (is_shown && (!is_last || is_whole)) steps_[size++] = {addresses_[i]};
  }
  return size;
}

uint64_t StackTaker::python_tags(RunningSpace& space, uint64_t tag, uint64_t futex) const {
  const unwind::Python& python = interpreter.python;
  if ((tag & record::kBlocked) != 0)
    return python.is_in_gil(space, python_state_, futex) ? record::kAwaitsGil : uint64_t{0};
  return python.is_collecting(space, python_state_) ? record::kCollecting : uint64_t{0};
}

TreeNode* StackTaker::add_step(RunningSpace& space, const Step& step, uint64_t hash,
                               const TreeNode* parent) {
  if (step.code != 0) {
    const std::optional<uint64_t> name = name_site(space, step.key, {step.code, step.offset});
    return name ? add_node(hash, parent, *name, record::kPythonMethod) : nullptr;
  }
  const auto* module = static_cast<const KnownModule*>(space.module_at(step.key - 1));
  // It may yet be found, and the node would then be wrong for good.
  if (module == nullptr && is_readable(step.key - 1)) return nullptr;
  return add_node(hash, parent, step.key,
                  module == nullptr ? record::kNoModule
                                    : static_cast<int32_t>(module - known_modules().data()));
}

TreeNode* StackTaker::take(const unwind::Registers& registers, int tid, uint64_t tag,
                           uint64_t futex) {
  const unwind::Walk walked = walk(registers);
  RunningSpace space(stack_, urgency_);
  // Another library with the same code may have taken this one's place.
  if (lasting_ == nullptr) space.module_at(addresses_[0] - 1);
  if (!has_interpreter) look_for_interpreter(space);
  size_t count = has_interpreter ? weave(space, interpreter.python, walked, tid) : 0;
  if (count != 0 && (tag & record::kLabelled) != 0) tag |= python_tags(space, tag, futex);
  if (count == 0) {
    for (; count < walked.count; ++count) steps_[count] = {addresses_[count]};
  }
  const uint64_t root = tag << 8 | static_cast<uint8_t>(walked.end);
  hashes_[count] = extend_hash(module_epoch(), root);
  for (size_t i = count; i-- > 0;) hashes_[i] = extend_hash(hashes_[i + 1], steps_[i].key);

  size_t known = 0;
  TreeNode* node = nullptr;
  while (known <= count && (node = find_node(hashes_[known])) == nullptr) ++known;
  if (node == nullptr) node = add_node(hashes_[known = count], nullptr, root, record::kRoot);
  while (node != nullptr && known-- > 0)
    node = add_step(space, steps_[known], hashes_[known], node);
  return node;
}

}  // namespace sonde::agent
