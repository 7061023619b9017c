// Device time by the operator, and by the user's range, in which it was launched.
#pragma once

#include "trace/analyze/breakdowns.h"
#include "trace/analyze/survey.h"

namespace sonde::trace {

// Both have the longest first. Only the innermost of each counts.
struct Launched {
  std::vector<LaunchedTotal> operators;
  std::vector<LaunchedTotal> ranges;
};

Launched total_by_launcher(const Survey& survey);

// Of a product of matrices with these inputs, as "[[2, 3], [3, 4]]"; 0 for anything else.
double operations_of(std::string_view name, std::string_view shapes);

}  // namespace sonde::trace
