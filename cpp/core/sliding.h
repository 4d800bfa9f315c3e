// How a window slides along one axis of an image, in convolution and pooling.
#pragma once

#include <algorithm>

#include "core/attr.h"

namespace wb {

struct Sliding {
  // Keeps every product of these numbers and a size within 64 bits.
  static constexpr int64_t kLimit = int64_t{1} << 30;

  // Along axis 0 (down) or 1 (across), from attributes that start with stride, padding, dilation.
  Sliding(AttrSpan attrs, int axis, int64_t size, int64_t taps)
      : stride(attrs[0].dims()[axis]),
        padding(attrs[1].dims()[axis]),
        dilation(attrs[2].dims()[axis]),
        size(size),
        taps(taps) {}

  int64_t span() const { return (taps - 1) * dilation + 1; }
  int64_t places() const { return (size + 2 * padding - span()) / stride + 1; }

  // The element under a tap of the window at a place. It may lie in the padding.
  int64_t source(int64_t place, int64_t tap) const {
    return place * stride + tap * dilation - padding;
  }

  // The places [first, end) at which a tap lies inside the image.
  std::pair<int64_t, int64_t> inside(int64_t tap) const {
    const auto first_reaching = [&](int64_t element) {
      return std::clamp<int64_t>((element - source(0, tap) + stride - 1) / stride, 0, places());
    };
    return {first_reaching(0), first_reaching(size)};
  }

  int64_t stride, padding, dilation, size, taps;
};

}  // namespace wb
