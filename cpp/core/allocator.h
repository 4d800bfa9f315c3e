// A caching, capped allocator for host memory. A fresh large block pays a page fault per page,
// which costs more than most ops, so freed blocks are kept for the next result of their size.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wb::allocator {

inline constexpr int64_t kAlignment = 64;

// Throws a memory error, rather than let the system kill the process later, when live tensors
// would exceed the memory that this process may use.
std::byte* allocate(int64_t nbytes);
void release(std::byte* block, int64_t nbytes) noexcept;
// What such an allocation adds to `live_bytes`.
int64_t block_bytes(int64_t nbytes);

struct Usage {
  int64_t live_bytes, cached_bytes, cache_limit;
};
Usage usage();

}  // namespace wb::allocator
