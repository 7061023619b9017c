// The fields of a protobuf message, by their numbers.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "trace/read/emitter.h"

namespace sonde::trace {

// A value of another wire type than was expected reads as 0 or as empty.
struct Field {
  uint32_t number = 0;
  uint64_t bits = 0;
  std::string_view bytes;

  int64_t integer() const { return static_cast<int64_t>(bits); }
};

// Throws protozero's exceptions at damage.
template <typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  using enum protozero::pbf_wire_type;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field{reader.tag()};
    if (reader.wire_type() == length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      field.bits = reader.wire_type() == varint    ? reader.get_uint64()
                   : reader.wire_type() == fixed64 ? reader.get_fixed64()
                                                   : reader.get_fixed32();
    }
    visit(field);
  }
}

// The last of that number.
inline Field field_of(std::string_view message, uint32_t number) {
  Field found;
  for_each_field(message,
                 [&](const Field& field) { found = field.number == number ? field : found; });
  return found;
}

// Lets `read` take the file's bytes. What comes before damage is used. Mapped pages count as
// memory, so `read` calls its second argument now and then.
template <typename Read>
void read_protobuf(const File& file, Emitter& emitter, Warnings& warnings, const Read& read) {
  const Blob content = file.map();
  uint64_t steps = 0;
  try {
    read(as_text(content.bytes), [&] {
      if (++steps % (1 << 17) == 0 && file.is_on_disk()) release_pages(content.bytes);
    });
  } catch (const protozero::exception&) {
    if (emitter.count() == 0) fail("{}: this protobuf is damaged or cut off", file.name());
    warnings.add(file.name() + ": damaged or cut off; the events before that are used");
  }
  emitter.finish();
}

}  // namespace sonde::trace
