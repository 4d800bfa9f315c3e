// Presents any strided or broadcast value as contiguous tiles that fit the L1 cache. Kernels then
// need one loop per dtype, the contiguous one, which keeps both the code and the build small.
#pragma once

#include <optional>

#include "core/storage.h"
#include "devices/walk.h"

namespace wb::cpu {

inline constexpr int64_t kTile = 1024;

class TileReader {
 public:
  // Reads `x` as if broadcast to `shape`, which is not empty.
  TileReader(const Tensor& x, const Shape& shape);

  // The `length` (at most kTile) elements from row-major position `begin`; valid until the next
  // call.
  const void* read(int64_t begin, int64_t length) {
    if (mode_ == Mode::direct) return data_ + begin * itemsize(dtype_);
    return mode_ == Mode::repeated ? buffer_ : gather(begin, length);
  }

 private:
  enum class Mode { direct, repeated, strided };
  static constexpr int64_t kWidest = std::ranges::max(kDTypes, {}, &DTypeInfo::itemsize).itemsize;

  const void* gather(int64_t begin, int64_t length);

  const std::byte* data_;
  DType dtype_;
  Mode mode_ = Mode::direct;
  std::optional<Walk<1>> walk_;
  alignas(allocator::kAlignment) std::byte buffer_[kTile * kWidest];
};

// Calls `body(begin, length)` for each tile of [begin, end).
template <class Body>
void for_tiles(int64_t begin, int64_t end, Body&& body) {
  for (; begin < end; begin += kTile) body(begin, std::min(kTile, end - begin));
}

}  // namespace wb::cpu
