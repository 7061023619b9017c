#include "serve/pages/statements.h"

#include "base/json.h"
#include "verdict/write/links.h"

namespace sonde::serve {

Json statement_json(const verdict::Statement& statement, job::Language language) {
  Json links = Json::array();
  for (const auto& [text, ranks, source] : verdict::links_of(statement.message, language)) {
    links.push_back(ranks.empty()
                        ? Json{{"text", text}, {"file", source.file}, {"line", source.line}}
                        : Json{{"text", text}, {"ranks", ranks.text()}});
  }
  const job::Finding* finding = statement.finding;
  const bool is_in_log = finding != nullptr && finding->source.line > 0;
  return {{"text", statement.text},
          {"links", links},
          {"ranks", or_null(finding != nullptr ? finding->subject.ranks.text() : "")},
          {"log", is_in_log ? Json{{"log", finding->source.file}, {"line", finding->source.line}}
                            : Json()}};
}

Json statement_json(const job::Finding& finding, job::Language language) {
  return statement_json(
      {verdict::sentence(finding, language), job::sentence_message(finding), &finding}, language);
}

}  // namespace sonde::serve
