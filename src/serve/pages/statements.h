// Sentences, with what the page links in them.
#pragma once

#include "base/json_fwd.h"
#include "verdict/write/sentences.h"

namespace sonde::serve {

Json statement_json(const verdict::Statement& statement, job::Language language);
Json statement_json(const job::Finding& finding, job::Language language);

}  // namespace sonde::serve
