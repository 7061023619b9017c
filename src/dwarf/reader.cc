#include "dwarf/reader.h"

#include <algorithm>

#include "base/parallel.h"

namespace sonde::dwarf {

Reader::Reader(const elf::Image& image, Companions& companions, Warnings& warnings,
               std::span<const uint64_t> first_addresses)
    : image_(image),
      warnings_(warnings),
      file_(image.path(), Sections::load(image, false, warnings, first_addresses), warnings),
      live_(image),
      split_units_(companions, warnings) {
  open_supplement(image, companions);
  list_parts();
  take_listed_ranges();
  parallel_for(parts_.size(), [this](size_t i) { find_ranges(parts_[i]); });
  map_addresses();
}

void Reader::open_supplement(const elf::Image& image, Companions& companions) {
  const SupplementLink link = supplement_link(image);
  if (link.path.empty()) return;
  if (const elf::ImagePtr found = companions.supplement(link)) {
    supplement_ =
        std::make_unique<File>(found->path(), Sections::load(*found, false, warnings_), warnings_);
    file_.supplement = supplement_.get();
    return;
  }
  warnings_.add(fmt::format(
      "{}: its dwz file {} is missing or from another build, so some names are unknown; put it in "
      "--symbol_path",
      image.path(), link.path));
}

void Reader::list_parts() {
  for (Unit& unit : file_.units()) parts_.push_back({&unit});
  if (parts_.empty()) {
    // Device code built with line information alone has no .debug_info.
    Encoding encoding;
    for (Cursor cursor(file_.sections().line); !cursor.at_end();) {
      const uint64_t offset = cursor.offset();
      if (!take_unit(cursor, encoding).at_end()) parts_.push_back({nullptr, offset});
    }
  }
  std::ranges::reverse(parts_);
}

// Only a shortcut: it spares reading the root of each unit that it lists.
void Reader::take_listed_ranges() {
  UnitRanges listed = read_aranges(file_.sections().aranges, live_);
  for (Part& part : parts_) {
    if (part.unit != nullptr) part.ranges = std::move(listed[part.unit->offset()]);
  }
}

void Reader::find_ranges(Part& part) {
  if (!part.ranges.empty() || (part.unit != nullptr && !part.unit->can_hold_code())) return;
  if (part.unit != nullptr) {
    try {
      part.unit->read_ranges(part.unit->root(), part.ranges);
    } catch (const Error& error) {
      warnings_.add(error.what());
    }
    // Older compilers leave the addresses out of the root, and only decoding tells them. Units
    // of DWARF 4 and later that state none hold no code; after dwz or LTO there are thousands.
    const bool is_stated = !part.ranges.empty() || part.unit->encoding().version >= 4;
    std::erase_if(part.ranges, [this](Range range) { return !live_.holds(range); });
    if (is_stated) return;
  }
  part.ranges = code_of(part).coverage();
  if (part.ranges.empty()) part.code.reset();
}

void Reader::map_addresses() {
  std::vector<IntervalMap::Interval> claims;
  for (uint32_t i = 0; i < parts_.size(); ++i) {
    for (const Range range : std::exchange(parts_[i].ranges, {})) claims.push_back({range, i});
  }
  part_of_address_ = IntervalMap(std::move(claims));
  for (const auto& piece : part_of_address_.pieces()) parts_[piece.value].ranges.push_back(piece);
}

UnitCode& Reader::code_of(Part& part) {
  if (part.code) return *part.code;
  LineTable lines;
  ScopeTree tree;
  Unit* whole = nullptr;
  if (part.unit != nullptr) {
    if (const Value offset = part.unit->root()[kStmtList]) part.line_offset = offset.number;
    whole = &split_units_.whole(*part.unit);
    tree = ScopeTree(*whole, live_, warnings_);
  }
  if (part.line_offset) lines = LineTable(file_, *part.line_offset, part.unit, live_, warnings_);
  part.code = std::make_unique<UnitCode>(std::move(lines), std::move(tree), whole);
  return *part.code;
}

std::vector<InlineChain> Reader::lookup(std::span<const uint64_t> addresses) {
  std::map<uint32_t, std::vector<size_t>> by_part;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (const auto* piece = part_of_address_.find(addresses[i])) by_part[piece->value].push_back(i);
  }
  const std::vector<std::pair<uint32_t, std::vector<size_t>>> groups(by_part.begin(),
                                                                     by_part.end());
  std::vector<InlineChain> chains(addresses.size());
  parallel_for(groups.size(), [&](size_t group) {
    UnitCode& code = code_of(parts_[groups[group].first]);
    for (const size_t i : groups[group].second) chains[i] = code.lookup(addresses[i]);
  });
  return chains;
}

std::vector<Die> Reader::scopes_at(uint64_t address) {
  const IntervalMap::Interval* piece = part_of_address_.find(address);
  if (piece == nullptr) return {};
  if (!dies_) {
    file_.sections().load_locations(image_, false, warnings_);
    dies_.emplace(file_);
  }
  return code_of(parts_[piece->value]).scopes_at(address, *dies_);
}

void Reader::for_each_unit(const std::function<void(const UnitAnswers&)>& visit) {
  std::mutex mutex;
  parallel_for(parts_.size(), [&](size_t i) {
    Part& part = parts_[i];
    if (part.ranges.empty()) return;
    const bool was_loaded = part.code != nullptr;
    const UnitAnswers answers = code_of(part).answers(part.ranges);
    {
      const std::lock_guard lock(mutex);
      visit(answers);
    }
    if (!was_loaded) part.code.reset();
  });
}

}  // namespace sonde::dwarf
