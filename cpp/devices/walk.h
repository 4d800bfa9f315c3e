// Row-major traversal of N strided operands of one shape.
#pragma once

#include <array>

#include "core/shape.h"

namespace wb {

template <size_t N>
class Walk {
 public:
  using Offsets = std::array<int64_t, N>;
  struct Axis {
    int64_t size;
    Offsets steps;
  };

  // Neighbouring axes that every operand steps through evenly are merged into one.
  Walk(const Shape& shape, const std::array<const int64_t*, N>& strides) {
    for (int i = shape.rank() - 1; i >= 0; --i) {
      if (shape[i] == 1) continue;
      Axis axis{shape[i], {}};
      bool continues = !axes_.empty();
      for (size_t k = 0; k < N; ++k) {
        axis.steps[k] = strides[k][i];
        continues = continues && axis.steps[k] == axes_.back().steps[k] * axes_.back().size;
      }
      if (continues) {
        axes_.back().size *= axis.size;
      } else {
        axes_.push_back(axis);
      }
    }
    if (axes_.empty()) axes_.push_back({1, {}});
  }

  // Innermost first, and never empty.
  const SmallVector<Axis, 4>& axes() const { return axes_; }
  int64_t step(size_t operand) const { return axes_[0].steps[operand]; }

  // Calls `run(offsets, length)` for each piece of an innermost line among the elements at
  // positions [begin, end).
  template <class Run>
  void runs(int64_t begin, int64_t end, Run&& run) const {
    Dims index(axes_.size(), 0);
    Offsets offsets{};
    const auto move = [&](size_t axis, int64_t by) {
      index[axis] += by;
      for (size_t k = 0; k < N; ++k) offsets[k] += by * axes_[axis].steps[k];
    };
    int64_t rest = begin;
    for (size_t axis = 0; rest > 0; rest /= axes_[axis++].size) move(axis, rest % axes_[axis].size);
    while (begin < end) {
      const int64_t length = std::min(axes_[0].size - index[0], end - begin);
      run(offsets, length);
      begin += length;
      move(0, -index[0]);
      for (size_t axis = 1; axis < axes_.size(); ++axis) {
        move(axis, 1);
        if (index[axis] < axes_[axis].size) break;
        move(axis, -index[axis]);
      }
    }
  }

 private:
  SmallVector<Axis, 4> axes_;
};

}  // namespace wb
