#pragma once

#include <cstddef>
#include <cstdint>

namespace wb::cpu {

inline constexpr int64_t kCacheLine = 64;

// Starts to bring memory into the cache. The range need not be valid.
inline void prefetch(const void* start, int64_t bytes) {
  for (int64_t byte = 0; byte < bytes; byte += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(start) + byte);
  }
  asm volatile("");  // GCC drops the calls of a function that only prefetches.
}

}  // namespace wb::cpu
