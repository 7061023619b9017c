// A node's files as one bundle, and bundles as folders below nodes/ of another run folder.
#pragma once

#include "launch/link/survey.h"

namespace sonde::launch {

// The node's files, the most telling first, as far as its share of the store allows. If the folder
// is shared with other nodes, theirs are left out.
std::string pack_evidence(const std::string& folder, const NodeState& node, bool is_shared,
                          bool with_values);

// Replaces nodes/<node> of the folder. The bundle is not trusted. Throws Error.
void unpack_evidence(Bytes bundle, const std::string& folder, const std::string& node,
                     uint64_t limit, const std::function<bool(const std::string&)>& is_wanted,
                     Warnings& warnings);

// Brings the bundles of all nodes that have another folder than `own_folder`. A node whose bundle
// is lacking or bad becomes a silent one. Throws Error if the link does.
void fetch_evidence(Link& link, Survey& survey, const std::string& folder, uint32_t own_folder,
                    Warnings& warnings);

}  // namespace sonde::launch
