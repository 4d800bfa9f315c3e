// Walks a window over one plane of an image a tap at a time, so that inner loops run along rows.
#pragma once

#include <vector>

#include "core/sliding.h"
#include "devices/cpu/loops.h"

namespace wb::cpu {

class Taps {
 public:
  Taps(AttrSpan attrs, const Shape& image, int64_t height, int64_t width)
      : down(attrs, 0, image[2], height), across(attrs, 1, image[3], width) {
    for (int64_t p = 0; p < height; ++p) rows_.push_back(down.inside(p));
    for (int64_t q = 0; q < width; ++q) columns_.push_back(across.inside(q));
  }

  int64_t count() const { return down.taps * across.taps; }
  int64_t pixels() const { return down.size * across.size; }
  int64_t places() const { return down.places() * width_; }

  // Calls `visit(tap, place, pixel)` wherever a tap lies inside the image, for the windows in the
  // rows [first, end) of the result. `place` counts from the first of those rows.
  template <class Visit>
  void walk(int64_t first, int64_t end, const Visit& visit) const {
    // The usual strides as constants, which lets the loop vectorize.
    if (across.stride == 1) return walk(first, end, std::integral_constant<int64_t, 1>(), visit);
    if (across.stride == 2) return walk(first, end, std::integral_constant<int64_t, 2>(), visit);
    walk(first, end, across.stride, visit);
  }

  template <class Visit>
  void walk(const Visit& visit) const {
    walk(0, down.places(), visit);
  }

  const Sliding down, across;

 private:
  void walk(int64_t first, int64_t end, auto stride, const auto& visit) const {
    for (int64_t p = 0, tap = 0; p < down.taps; ++p) {
      const int64_t top = std::max(first, rows_[p].first), bottom = std::min(end, rows_[p].second);
      for (int64_t q = 0; q < across.taps; ++q, ++tap) {
        const auto [left, right] = columns_[q];
        for (int64_t row = top; row < bottom; ++row) {
          const int64_t place = (row - first) * width_;
          const int64_t pixel = down.source(row, p) * across.size + across.source(0, q);
          WB_INDEPENDENT
          for (int64_t i = left; i < right; ++i) visit(tap, place + i, pixel + i * stride);
        }
      }
    }
  }

  const int64_t width_ = across.places();
  std::vector<std::pair<int64_t, int64_t>> rows_, columns_;
};

}  // namespace wb::cpu
