// The words for each message, in English and Chinese. catalogue.toml has them and their syntax.
#pragma once

#include <optional>

#include "job/message.h"

namespace sonde::job {

enum class Language : uint8_t { english, chinese };

// From "en", "zh" or a locale's name such as "zh_CN.UTF-8".
std::optional<Language> parse_language(std::string_view name);

// Chinese if the locale's variables say so.
Language language_of_locale();

std::string capitalized(std::string text);

bool has_message(std::string_view key);
std::vector<std::string> message_keys();

// The message's words. Arguments are put in as they are, so the result is not yet printable.
std::string render(const Message& message, Language language = Language::english);

}  // namespace sonde::job
