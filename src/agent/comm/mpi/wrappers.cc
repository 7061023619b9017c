// Both names of each call. The PMPI_ ones are what Fortran's bindings call, and what a tool calls
// that is linked into the program and has taken the MPI_ ones.
#include "agent/comm/mpi/recorder.h"
#include "agent/wrapping.h"

namespace sonde::agent::comm {
// A call with fewer arguments leaves the rest undefined, and they are passed on unread.
#define WRAP(symbol, number)                                                                      \
  SONDE_EXPORT int symbol(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, \
                          Word j, Word k, Word l) {                                               \
    static constinit NextCall next;                                                               \
    const Caller caller{reinterpret_cast<Word>(__builtin_return_address(0)),                      \
                        reinterpret_cast<Word>(__builtin_dwarf_cfa())};                           \
    Arguments arguments = {a, b, c, d, e, f, g, h, i, j, k, l};                                   \
    return record_call(number, next.for_caller(#symbol, caller.address), caller, arguments);      \
  }
#define CALL(name, action, arguments) WRAP(MPI_##name, k##name) WRAP(PMPI_##name, k##name)
#include "record/mpi_calls.def"

}  // namespace sonde::agent::comm
