// The records of a snapshot that follow its threads.
#pragma once

#include "record/reader.h"
#include "stacks/failure.h"

namespace sonde::stacks {

Frame read_python_frame(Cursor cursor);

// `snapshot` starts with the record that opens it; `earlier` are the file's records before that.
std::shared_ptr<const Failure> read_failure(std::span<const record::Record> earlier,
                                            std::span<const record::Record> snapshot);

// Null if it has none.
std::shared_ptr<Values> read_values(std::span<const record::Record> records, uint16_t machine);

}  // namespace sonde::stacks
