// Compiled kernels on disk, since compiling one takes from a tenth of a second to a second.
#pragma once

#include <atomic>
#include <string>

#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// The binary of a source: from the cache if it is there and whole, and otherwise compiled and kept.
std::string binary_for(Driver& driver, const std::string& source);

inline std::atomic<int64_t> cache_hits = 0, cache_misses = 0;

}  // namespace wb::gpu
