// Tells AddressSanitizer which bytes of a cached block are out of use, since it sees no `free`.
#pragma once

#include <cstddef>

#ifdef WB_SANITIZE_ADDRESS
#include <sanitizer/asan_interface.h>
#endif

namespace wb {

#ifdef WB_SANITIZE_ADDRESS
inline void poison(void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void unpoison(void* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }
#else
inline void poison(void*, size_t) {}
inline void unpoison(void*, size_t) {}
#endif

}  // namespace wb
