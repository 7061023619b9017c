#include "comm/sites.h"

#include "base/text.h"
#include "job/runtimes.h"
#include "symbols/demangle.h"

namespace sonde::comm {
namespace {

// The innermost of the inlined functions that is the user's.
job::Site site_at(symbols::Symbolizer& symbolizer, std::string_view path, uint64_t address) {
  const symbols::Answer answer = symbolizer.lookup(std::array{address - 1})[0];
  size_t level = 0;
  while (level + 1 < answer.depth() &&
         job::owner_of_source(answer.level(level).place.file) != job::Owner::user)
    ++level;
  const std::string name = answer.display_name(level);
  const dwarf::Place place = answer.level(level).place;
  return {.function = name.empty() ? fmt::format("{}+{:#x}", base_name(path), address)
                                   : std::string(symbols::without_parameters(name)),
          .file = std::string(place.file),
          .line = place.line,
          .is_users = job::owner_of_binary(path) == job::Owner::user};
}

}  // namespace

const job::Site& SiteResolver::resolve(const Record& record, uint32_t site) {
  static const job::Site unknown;
  const auto* block = record.at<format::Site>(site);
  const auto* module = block != nullptr ? record.at<format::Module>(block->module) : nullptr;
  if (module == nullptr) return unknown;
  const std::string_view path = record.path_of(*module);
  const std::string id =
      to_hex(Bytes(module->build_id)
                 .first(std::min<size_t>(module->build_id_size, module->build_id.size())));
  Binary& binary = binaries_[id + std::string(path)];
  if (!binary.symbolizer) {
    binary.symbolizer = std::make_unique<symbols::Symbolizer>(
        symbols::find_binary({std::string(path), id}, paths_, warnings_), id, paths_, warnings_);
  }
  const auto [entry, is_new] = binary.sites.try_emplace(block->address);
  if (is_new) entry->second = site_at(*binary.symbolizer, path, block->address);
  return entry->second;
}

uint64_t place_key(const Record& record, uint32_t site) {
  const auto* block = record.at<format::Site>(site);
  if (block == nullptr) return 0;
  const auto* module = record.at<format::Module>(block->module);
  const uint64_t binary =
      module != nullptr ? std::hash<std::string_view>()(record.path_of(*module)) : 0;
  return (binary ^ (block->address << 8 | block->call)) * 0x9e3779b97f4a7c15;
}

}  // namespace sonde::comm
