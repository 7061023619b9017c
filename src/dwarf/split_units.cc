#include "dwarf/split_units.h"

#include "dwarf/constants.h"

namespace sonde::dwarf {

Unit& SplitUnits::whole(Unit& unit) {
  const std::string_view name = unit.string(unit.root()[kDwoName]);
  const std::optional<uint64_t> id = unit.split_id();
  if (name.empty() || !id) return unit;
  if (Unit* found = find_in_package(unit, *id)) return *found;
  const std::string_view directory = unit.string(unit.root()[kCompDir]);
  for (const std::string& path : companions_.split_paths(directory, name)) {
    if (Unit* found = find_in_file(path, unit, *id)) return *found;
  }
  warnings_.add(fmt::format(
      "{}: {} is missing or from another build, so inlined calls are not shown; put it or the "
      ".dwp file in --symbol_path",
      unit.file().path(), join_path(directory, name)));
  return unit;
}

File* SplitUnits::open(const std::string& path) {
  if (!is_regular_file(path)) return nullptr;
  try {
    Sections sections = Sections::load(*elf::Image::open(path), true, warnings_);
    const std::lock_guard lock(mutex_);
    return &files_.emplace_back(path, std::move(sections), warnings_);
  } catch (const Error& error) {
    warnings_.add(error.what());
    return nullptr;
  }
}

void SplitUnits::read_packages() {
  for (const std::string& path : companions_.package_paths()) {
    if (File* package = open(path)) read_package_index(*package);
  }
}

void SplitUnits::read_package_index(File& package) {
  Cursor cursor(package.sections().cu_index);
  const uint16_t version = cursor.u32();
  const uint64_t columns = cursor.u32();
  const uint64_t rows = cursor.u32();
  const uint64_t slots = cursor.u32();
  Cursor ids = cursor.take(slots * 8);
  Cursor row_numbers = cursor.take(slots * 4);
  const Bytes kinds = cursor.bytes(columns * 4);
  const Bytes offsets = cursor.bytes(rows * columns * 4);
  if (!cursor.ok() || columns > 16) {
    warnings_.add(fmt::format("{}: .debug_cu_index is damaged or missing", package.path()));
    return;
  }
  while (!ids.at_end()) {
    const uint64_t id = ids.u64();
    const uint64_t row = row_numbers.u32();
    if (row == 0) continue;
    PackageOffsets found;
    Cursor cells(offsets, (row - 1) * columns * 4);
    for (Cursor column(kinds); !column.at_end();) {
      const uint32_t kind = column.u32();
      const uint32_t offset = cells.u32();
      if (kind == DW_SECT_INFO) found.info = offset;
      if (kind == DW_SECT_ABBREV) found.abbrev = offset;
      if (kind == DW_SECT_LOCLISTS) found.locations = offset;
      if (kind == DW_SECT_STR_OFFSETS) found.str_offsets = offset;
      if (kind == DW_SECT_RNGLISTS && version >= 5) found.rnglists = offset;
    }
    packaged_.emplace(id, std::pair(&package, found));
  }
}

Unit* SplitUnits::find_in_package(Unit& skeleton, uint64_t id) {
  std::call_once(packages_read_, [this] { read_packages(); });
  const auto found = packaged_.find(id);
  if (found == packaged_.end()) return nullptr;
  const auto& [package, offsets] = found->second;
  Unit* unit = package->unit_containing(offsets.info);
  if (unit != nullptr) unit->attach(skeleton, offsets);
  return unit;
}

Unit* SplitUnits::find_in_file(const std::string& path, Unit& skeleton, uint64_t id) {
  File* file = open(path);
  if (file == nullptr) return nullptr;
  for (Unit& unit : file->units()) {
    if (!unit.can_hold_code()) continue;
    unit.attach(skeleton, {});
    if (unit.split_id() == id) return &unit;
  }
  return nullptr;
}

}  // namespace sonde::dwarf
