// The answers about a job's evidence, each JSON. All throw Error.
#pragma once

#include "serve/evidence.h"
#include "serve/query.h"

namespace sonde::serve {

std::string verdict_of(Evidence& evidence, const Query& query);
std::string overview_of(Evidence& evidence, const Query& query);
std::string stacks_of(Evidence& evidence, const Query& query);
std::string rank_of(Evidence& evidence, const Query& query);
std::string communication_of(Evidence& evidence, const Query& query);
std::string memory_of(Evidence& evidence, const Query& query);
std::string flame_of(Evidence& evidence, const Query& query);
std::string logs_of(Evidence& evidence, const Query& query);
std::string log_lines(Evidence& evidence, const Query& query);
std::string find_in_log(Evidence& evidence, const Query& query);
// Only source code that one of the run's frames names, below one of the source folders.
std::string source_of(Evidence& evidence, const Query& query);

struct PageRoute {
  const char* name;
  std::string (*answer)(Evidence&, const Query&);
};

constexpr PageRoute kPageRoutes[] = {{"verdict", verdict_of},
                                     {"overview", overview_of},
                                     {"stacks", stacks_of},
                                     {"rank", rank_of},
                                     {"communication", communication_of},
                                     {"memory", memory_of},
                                     {"flame", flame_of},
                                     {"logs", logs_of},
                                     {"lines", log_lines},
                                     {"find", find_in_log},
                                     {"source", source_of}};

}  // namespace sonde::serve
