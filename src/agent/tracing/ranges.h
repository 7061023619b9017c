// Users' ranges, which nest within a thread and a domain.
#pragma once

#include <cstdint>

namespace sonde::tracing {

// Both return the range's depth, counted from 0; or -1 if there is none.
int push_range(const void* domain, uint32_t name);
int pop_range(const void* domain);

void mark(uint32_t name);

}  // namespace sonde::tracing
