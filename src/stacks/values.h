// The variables of a process's frames, and the records that they are read from.
#pragma once

#include <map>

#include "record/values.h"
#include "stacks/model.h"
#include "symbols/variables/variables.h"

namespace sonde::stacks {

using symbols::Variable;
using Variables = std::vector<Variable>;

// As for most of Python's objects.
inline bool shows_only_type(const Variable& variable) {
  return variable.value == '<' + variable.type + '>';
}

// It is not yet declared at that line, or tells nothing. MPI's Fortran interface puts common blocks
// into every procedure.
inline bool is_noise(const Variable& variable, const Level& level) {
  return variable.declared_line > level.line || variable.kind == Variable::attribute ||
         shows_only_type(variable) ||
         (level.language == "fortran" && variable.name.starts_with("mpi_"));
}

class RecordedMemory final : public dwarf::Memory {
 public:
  void add(uint64_t address, Bytes bytes) { blocks_.try_emplace(address, as_text(bytes)); }
  // What cannot have changed need not have been recorded. The image must outlive this.
  void add_constants(const elf::Image& image, uint64_t bias);
  bool read(uint64_t address, std::span<uint8_t> bytes) const override;

 private:
  std::map<uint64_t, std::string> blocks_;
  std::map<uint64_t, Bytes> constants_;
};

// Tells a frame from the others of its snapshot.
using FrameId = std::pair<uint64_t, uint64_t>;

inline FrameId id_of(const Frame& frame) {
  return frame.is_given ? FrameId(0, frame.serial) : FrameId(frame.sp, frame.pc);
}

struct Values {
  struct State : record::FrameState {
    std::string vectors;
  };
  struct Scope {
    Variables all;
    Variables on_line;  // Those that its source line names; only for the user's innermost scope.
  };

  // Until the variables are read from them.
  std::map<FrameId, State> states;
  RecordedMemory memory;

  bool is_saved = false;                         // The scopes have come from a variables file.
  std::map<FrameId, std::vector<Scope>> scopes;  // One for each of a frame's levels.
};

// Null if none was recorded.
const Values::Scope* scope_of(const Process& process, const Frame& frame, size_t level);

}  // namespace sonde::stacks
