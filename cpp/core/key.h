// What stands between the brackets of `x[...]`, kept as written so that it applies to any shape.
#pragma once

#include <optional>
#include <vector>

#include "core/layout.h"

namespace wb {

struct KeyItem {
  // An `array` item stands for the next index tensor among the op's inputs.
  enum class Kind : uint8_t { range, integer, new_axis, ellipsis, array };

  Kind kind = Kind::range;
  std::optional<int64_t> start{}, stop{};  // An integer item keeps its index in `start`.
  int64_t step = 1;
};

using Key = std::vector<KeyItem>;

// The key that picks `start:stop` along one axis.
Key range_along(int axis, int64_t start, int64_t stop);

// The number of axes left for an ellipsis once `used` of them are spoken for.
int axes_left_over(const Key& key, int used, const Shape& shape);

struct Window {
  Shape shape;
  Layout layout;
};

// The part of a strided value that a key without arrays selects.
Window select(const Key& key, const Shape& shape, const Layout& layout);
Shape selected_shape(const Key& key, const Shape& shape);

[[noreturn]] void index_out_of_range(int64_t index, int64_t size);

}  // namespace wb
