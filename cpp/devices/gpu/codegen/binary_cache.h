// Compiled kernels on disk, since compiling one takes from a tenth of a second to a second.
#pragma once

#include <string>

#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// The binary of a source: from the cache if it is there and whole, and otherwise compiled and kept.
std::string binary_for(Driver& driver, const std::string& source);

struct CacheCounts {
  int64_t hits, misses;
};
CacheCounts cache_counts();

}  // namespace wb::gpu
