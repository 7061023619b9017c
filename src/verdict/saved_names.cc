// A file is {"version", "detail", "modified", "answers"}. An answer is [address, symbol, offset,
// levels], and a level [name, linkage name, language, file, line, column, discriminator].
#include "verdict/saved_names.h"

#include "base/json.h"
#include "record/format.h"

namespace sonde::verdict {
namespace {

constexpr int kNamesVersion = 1;
constexpr size_t kLargestNamesFile = size_t{256} << 20;

Json answer_json(uint64_t address, const symbols::Answer& answer) {
  Json levels = Json::array();
  for (const auto& [function, place] : answer.chain)
    levels.push_back({function.name, function.linkage_name, function.language, place.file,
                      place.line, place.column, place.discriminator});
  return {address, answer.symbol, answer.symbol_offset, std::move(levels)};
}

// All numbers here are whole, and a real one that does not fit its field could not be converted.
bool keep_in_bounds(int depth, Json::parse_event_t /*event*/, Json& value) {
  if (value.is_number_float()) value = static_cast<int64_t>(std::clamp<double>(value, 0, 9e18));
  return depth < 8;
}

// Its strings point into `saved`.
symbols::Answer answer_of(const Json& saved) {
  const auto text = [](const Json& value) {
    return std::string_view(value.get_ref<const std::string&>());
  };
  symbols::Answer answer{{}, text(saved.at(1)), saved.at(2)};
  for (const Json& level : saved.at(3))
    answer.chain.push_back({{text(level.at(0)), text(level.at(1)), level.at(2)},
                            {text(level.at(3)), level.at(4), level.at(5), level.at(6)}});
  return answer;
}

}  // namespace

void SavedNames::offer(const File& file) {
  const std::string name(base_name(file.name()));
  const std::lock_guard lock(mutex_);
  if (offered_.insert(name).second) by_key_[name.substr(0, name.find('-'))].unread.push_back(file);
}

void SavedNames::keep(Names& names, const Module& module, uint64_t address,
                      symbols::Answer answer) {
  const auto own = [&](std::string_view& text) { text = *texts_.emplace(text).first; };
  if (module.detail < names.module.detail && names.answers.contains(address)) return;
  if (module.detail >= names.module.detail) names.module = module;
  own(answer.symbol);
  for (auto& [function, place] : answer.chain) {
    for (std::string_view* text : {&function.name, &function.linkage_name, &place.file}) own(*text);
  }
  names.answers[address] = std::move(answer);
}

// Without these names the binary is missed, and that warning says what to do.
void SavedNames::read(const File& file, Names& names) {
  try {
    const Blob content = file.read(kLargestNamesFile);
    const Json saved = Json::parse(as_text(content.bytes), keep_in_bounds);
    const Module module{std::min(saved.at("detail").get<symbols::Detail>(), symbols::Detail::lines),
                        saved.at("modified")};
    if (saved.at("version") != kNamesVersion) return;
    for (const Json& answer : saved.at("answers"))
      keep(names, module, answer.at(0), answer_of(answer));
  } catch (const std::exception&) {
    return;
  }
}

std::optional<SavedNames::Module> SavedNames::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  Names& names = found->second;
  for (const File& file : std::exchange(names.unread, {})) read(file, names);
  return names.answers.empty() ? std::nullopt : std::optional(names.module);
}

std::optional<symbols::Answer> SavedNames::lookup(const std::string& key, uint64_t address) {
  const std::lock_guard lock(mutex_);
  const std::map<uint64_t, symbols::Answer>& answers = by_key_[key].answers;
  const auto found = answers.find(address);
  return found != answers.end() ? std::optional(found->second) : std::nullopt;
}

void SavedNames::note(const std::string& key, const Module& module,
                      std::span<const uint64_t> addresses,
                      std::span<const symbols::Answer> answers) {
  if (!is_recording_) return;
  const std::lock_guard lock(mutex_);
  Names& names = by_key_[key];
  for (size_t i = 0; i < addresses.size(); ++i) {
    keep(names, module, addresses[i], answers[i]);
    names.fresh.insert(addresses[i]);
  }
}

std::map<std::string, std::string> SavedNames::take_files() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> files;
  for (auto& [key, names] : by_key_) {
    Json answers = Json::array();
    for (const uint64_t address : std::exchange(names.fresh, {}))
      answers.push_back(answer_json(address, names.answers.at(address)));
    if (answers.empty()) continue;
    std::string content = dump({{"version", kNamesVersion},
                                {"detail", names.module.detail},
                                {"modified", names.module.modified_s},
                                {"answers", std::move(answers)}});
    const std::string name =
        fmt::format("{}-{:016x}{}", key, std::hash<std::string>()(content), record::kNamesSuffix);
    files[name] = std::move(content);
  }
  return files;
}

symbols::SearchPaths with_saved_names(symbols::SearchPaths paths,
                                      const std::vector<std::string>& folders) {
  const auto names = std::make_shared<SavedNames>();
  Warnings ignored;
  for (const std::string& folder : folders) {
    for (const std::string& name :
         is_directory(folder) ? list_files(folder, ignored) : std::vector<std::string>()) {
      if (name.ends_with(record::kNamesSuffix)) names->offer(join_path(folder, name));
    }
  }
  paths.names = names;
  return paths;
}

}  // namespace sonde::verdict
