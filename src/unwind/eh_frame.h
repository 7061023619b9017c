// Finds the entry of .eh_frame that covers an address.
#pragma once

#include "unwind/address_space.h"

namespace sonde::unwind {

// Bytes of the process, read with their address in mind.
struct Block {
  Cursor cursor;
  uint64_t start = 0;

  uint64_t address() const { return start + cursor.offset(); }

  // Reads a DW_EH_PE pointer. Encodings that need a base other than the pc fail the cursor.
  uint64_t pointer(uint8_t encoding);
};

// A frame description entry, together with its common entry.
struct Fde {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_register = 0;
  uint8_t pointer_encoding = 0;
  bool is_signal_return = false;
  Block common_program;
  Block program;
};

bool find_fde(AddressSpace& space, const Module& module, uint64_t address, Fde& fde);

}  // namespace sonde::unwind
