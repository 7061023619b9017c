#include "stacks/resolve/module_file.h"

#include "base/parallel.h"

namespace sonde::stacks {
namespace {

std::string_view language_name(dwarf::Language language) {
  constexpr std::string_view kNames[] = {"", "c", "c++", "fortran", "rust", "go", "assembly"};
  const auto index = static_cast<size_t>(language);
  return index < std::size(kNames) ? kNames[index] : "";
}

}  // namespace

Levels to_levels(const symbols::Answer& answer) {
  Levels levels;
  for (size_t i = 0; i < answer.depth(); ++i) {
    const auto [function, place] = answer.level(i);
    levels.push_back({answer.display_name(i), std::string(place.file), place.line, place.column,
                      place.discriminator, language_name(function.language)});
  }
  return levels;
}

ModuleFile::ModuleFile(elf::ImagePtr image, std::string build_id, symbols::SearchPaths paths,
                       Warnings& warnings, uint64_t fingerprint)
    : image_(std::move(image)),
      build_id_(std::move(build_id)),
      paths_(std::move(paths)),
      warnings_(warnings),
      fingerprint_(fingerprint) {}

int64_t ModuleFile::modified_s() {
  if (!modified_s_) modified_s_ = symbolizer().modified_s();
  return *modified_s_;
}

symbols::Symbolizer& ModuleFile::symbolizer() {
  if (!symbolizer_)
    symbolizer_.emplace(image_, build_id_, paths_, warnings_, symbols::Symbolizer::Cache::use,
                        fingerprint_);
  return *symbolizer_;
}

bool ModuleFile::has_elsewhere(std::string_view symbol, uint64_t address) {
  if (!by_name_) {
    by_name_.emplace();
    for (const auto& entry : symbolizer().symbols().entries())
      by_name_->emplace(entry.name, entry.range);
  }
  const auto [first, last] = by_name_->equal_range(symbol);
  return first != last && std::none_of(first, last, [&](const auto& entry) {
           return entry.second.contains(address) || entry.second.end == address;
         });
}

bool ModuleFile::ask(Frame& frame, uint64_t address) {
  const auto known = known_.find(address);
  if (known == known_.end()) {
    questions_.emplace_back(&frame, address);
    return false;
  }
  frame.levels = known->second;
  return true;
}

void ModuleFile::answer() {
  std::vector<uint64_t> fresh;
  for (const auto& [frame, address] : questions_) {
    if (known_.try_emplace(address).second) fresh.push_back(address);
  }
  if (!fresh.empty()) {
    const std::vector<symbols::Answer> answers = symbolizer().lookup(fresh);
    parallel_slices(fresh.size(), 512, [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) {
        known_.at(fresh[i]) = std::make_shared<const Levels>(to_levels(answers[i]));
      }
    });
  }
  for (const auto& [frame, address] : std::exchange(questions_, {}))
    frame->levels = known_.at(address);
}

}  // namespace sonde::stacks
