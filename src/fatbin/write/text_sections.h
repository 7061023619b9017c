// cuobjdump's -ltext, in its layout.
#pragma once

#include "fatbin/read/contents.h"

namespace sonde::fatbin {

// Of NVIDIA's images, only the linked ones count unless `all_fatbins` is set, or the relocatable
// ones in a file that has no others. Failures add to the binary's errors.
void print_text_sections(Binary& binary, const Images& images, bool all_fatbins);

}  // namespace sonde::fatbin
