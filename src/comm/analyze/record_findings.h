#pragma once

#include "comm/analyze/pending.h"
#include "comm/sites.h"

namespace sonde::comm {

// Adds what the records show to the findings of stacks and exits. A recorded wait replaces the
// same rank's wait from a stack, which does not know for whom.
void add_findings(const PendingCalls& pending, SiteResolver& sites,
                  std::vector<job::Finding>& findings);

// "MPI_COMM_WORLD", "the communicator of ranks 2-3".
job::Message name_of(const Communicator& communicator);

}  // namespace sonde::comm
