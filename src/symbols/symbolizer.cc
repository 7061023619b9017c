#include "symbols/symbolizer.h"

#include <sys/stat.h>

#include "base/parallel.h"
#include "dwarf/reader.h"
#include "elf/contents.h"
#include "symbols/index_writer.h"

namespace sonde::symbols {
namespace {

Detail detail_of(const elf::ImagePtr& image) {
  if (!image) return Detail::none;
  if (dwarf::has_debug_info(*image)) return Detail::lines;
  if (image->find_section_of_type(SHT_SYMTAB) != nullptr ||
      image->find_section(".gnu_debugdata") != nullptr) {
    return Detail::symbols;
  }
  return Detail::exported_symbols;
}

bool add_table(std::vector<SymbolTable::Source>& sources, const elf::ImagePtr& image,
               uint32_t type) {
  const elf::Section* table = image ? image->find_section_of_type(type) : nullptr;
  if (table != nullptr) sources.push_back({image, table});
  return table != nullptr;
}

}  // namespace

Symbolizer::Symbolizer(elf::ImagePtr binary, std::string build_id, SearchPaths paths,
                       Warnings& warnings, Cache cache, uint64_t fingerprint)
    : binary_(std::move(binary)),
      build_id_(binary_ ? binary_->build_id() : std::move(build_id)),
      paths_(std::move(paths)),
      warnings_(warnings) {
  if (paths_.names)
    key_ = name_key(build_id_, binary_ && build_id_.empty() ? binary_->fingerprint() : fingerprint);
  if (!key_.empty()) saved_ = paths_.names->find(key_).value_or(saved_);
  if (cache == Cache::use) index_ = Index::from_cache(build_id_);
  if (detail() == Detail::lines) return;
  // An index made from less must not hide debug information that has turned up since.
  find_files();
  if (index_ && index_->detail() <= detail_) index_.reset();
}

Symbolizer::~Symbolizer() = default;

void Symbolizer::find_files() {
  if (std::exchange(files_found_, true)) return;
  if (binary_ && !binary_->damage().empty()) warnings_.add(binary_->damage());
  debug_file_ = detail_of(binary_) == Detail::lines
                    ? binary_
                    : find_debug_file(binary_.get(), build_id_, paths_, warnings_);
  detail_ = std::max(detail_of(binary_), detail_of(debug_file_));
}

std::vector<SymbolTable::Source> Symbolizer::symbol_sources() const {
  std::vector<SymbolTable::Source> sources;
  if (add_table(sources, binary_, SHT_SYMTAB) || add_table(sources, debug_file_, SHT_SYMTAB)) {
    return sources;
  }
  try {
    // MiniDebugInfo holds only the symbols that .dynsym lacks.
    if (binary_) add_table(sources, elf::open_mini_debug_info(*binary_), SHT_SYMTAB);
  } catch (const Error& error) {
    warnings_.add(error.what());
  }
  add_table(sources, binary_, SHT_DYNSYM);
  return sources;
}

const SymbolTable& Symbolizer::symbols() {
  if (symbols_) return *symbols_;
  find_files();
  try {
    return symbols_.emplace(symbol_sources());
  } catch (const Error& error) {
    warnings_.add(error.what());
    return symbols_.emplace();
  }
}

dwarf::Reader* Symbolizer::reader(std::span<const uint64_t> first_addresses) {
  if (reader_ || detail_ != Detail::lines) return reader_.get();
  std::vector<std::string> files = {debug_file_->path()};
  if (binary_ && binary_ != debug_file_) files.push_back(binary_->path());
  try {
    reader_ = std::make_unique<dwarf::Reader>(
        *debug_file_, companions_.emplace(files, paths_, warnings_), warnings_, first_addresses);
  } catch (const Error& error) {
    warnings_.add(error.what());
    detail_ = Detail::symbols;
  }
  return reader_.get();
}

std::vector<dwarf::Die> Symbolizer::scopes_at(uint64_t address) {
  find_files();
  return reader() != nullptr ? reader()->scopes_at(address) : std::vector<dwarf::Die>();
}

int64_t Symbolizer::modified_s() const {
  struct stat status = {};
  return binary_ && stat(binary_->path().c_str(), &status) == 0 ? status.st_mtime
                                                                : saved_.modified_s;
}

std::vector<Answer> Symbolizer::lookup(std::span<const uint64_t> addresses) {
  if (key_.empty()) return lookup_in_files(addresses);
  std::vector<std::optional<Answer>> saved(addresses.size());
  std::vector<uint64_t> others;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (saved_.detail >= detail_of_files()) saved[i] = paths_.names->lookup(key_, addresses[i]);
    if (!saved[i]) others.push_back(addresses[i]);
  }
  std::vector<Answer> found = others.empty() ? std::vector<Answer>() : lookup_in_files(others);
  if (!others.empty() && detail_of_files() > Detail::none)
    paths_.names->note(key_, {detail_of_files(), modified_s()}, others, found);
  std::vector<Answer> answers;
  answers.reserve(saved.size());
  for (auto next = found.begin(); std::optional<Answer> & known : saved)
    answers.push_back(std::move(known ? *known : *next++));
  return answers;
}

std::vector<Answer> Symbolizer::lookup_in_files(std::span<const uint64_t> addresses) {
  if (!index_) find_files();
  std::vector<Answer> answers(addresses.size());
  if (index_) {
    parallel_slices(addresses.size(), 1024, [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) answers[i] = index_->lookup(addresses[i]);
    });
    return answers;
  }
  if (dwarf::Reader* dwarf = reader(addresses)) {
    std::vector<dwarf::InlineChain> chains = dwarf->lookup(addresses);
    for (size_t i = 0; i < chains.size(); ++i) answers[i].chain = std::move(chains[i]);
  }
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (const SymbolTable::Entry* symbol = symbols().find(addresses[i])) {
      answers[i].symbol = symbol->name;
      answers[i].symbol_offset = addresses[i] - symbol->range.begin;
    }
  }
  return answers;
}

std::string Symbolizer::make_index() {
  const size_t earlier_warnings = warnings_.list().size();
  IndexWriter writer;
  writer.add(symbols());
  if (dwarf::Reader* dwarf = reader()) {
    dwarf->for_each_unit([&](const dwarf::UnitAnswers& unit) { writer.add(unit); });
  }
  // Damage or a missing .dwo file may be mended later, and the index must then give way.
  const bool has_gaps = warnings_.list().size() > earlier_warnings;
  return writer.finish(build_id_, has_gaps ? std::min(detail_, Detail::some_lines) : detail_);
}

}  // namespace sonde::symbols
