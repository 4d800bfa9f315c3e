#include "core/key.h"

#include "core/error.h"

namespace wb {
namespace {

using enum KeyItem::Kind;

struct Range {
  int64_t start, length;
};

// Python's slice semantics: bounds count from the end when negative, and are clamped.
Range resolve(const KeyItem& item, int64_t size) {
  if (size == kUnknown) return {0, kUnknown};
  const bool forward = item.step > 0;
  const int64_t low = forward ? 0 : -1, high = forward ? size : size - 1;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : otherwise;
  };
  const int64_t start = bound(item.start, forward ? low : high);
  const int64_t stop = bound(item.stop, forward ? high : low);
  if (forward ? stop <= start : stop >= start) return {0, 0};
  return {start, (stop - start + (forward ? -1 : 1)) / item.step + 1};
}

}  // namespace

Key range_along(int axis, int64_t start, int64_t stop) {
  Key key(axis);
  key.push_back({.start = start, .stop = stop});
  return key;
}

int axes_left_over(const Key& key, int used, const Shape& shape) {
  if (std::ranges::count(key, ellipsis, &KeyItem::kind) > 1) {
    fail(ErrorKind::index, "an index can have only one ellipsis (...)");
  }
  if (used > shape.rank()) {
    fail(ErrorKind::index, "too many indices: ", used, " for a tensor of shape ", shape);
  }
  return shape.rank() - used;
}

Window select(const Key& key, const Shape& shape, const Layout& layout) {
  const auto used = std::ranges::count_if(
      key, [](const KeyItem& item) { return item.kind == range || item.kind == integer; });
  const int left_over = axes_left_over(key, static_cast<int>(used), shape);

  Window window{{}, {{}, layout.offset}};
  const auto add_axis = [&](int64_t size, int64_t stride) {
    window.shape.push_back(size);
    window.layout.strides.push_back(stride);
  };
  int axis = 0;
  const auto keep_until = [&](int end) {
    for (; axis < end; ++axis) add_axis(shape[axis], layout.strides[axis]);
  };
  for (const KeyItem& item : key) {
    switch (item.kind) {
      case range: {
        if (item.step == 0) fail(ErrorKind::value, "a slice step cannot be zero");
        const auto [start, length] = resolve(item, shape[axis]);
        const int64_t stride = layout.strides[axis++];
        window.layout.offset += start * stride;
        add_axis(length, length > 1 ? stride * item.step : stride);
        break;
      }
      case integer: {
        const int64_t index = *item.start, size = shape[axis];
        if (size != kUnknown && (index < -size || index >= size)) index_out_of_range(index, size);
        window.layout.offset += (index < 0 ? index + size : index) * layout.strides[axis++];
        break;
      }
      case new_axis:
        add_axis(1, 0);
        break;
      case ellipsis:
        keep_until(axis + left_over);
        break;
      case array:
        fail(ErrorKind::index, "a slice cannot hold an index array");
    }
  }
  keep_until(shape.rank());
  return window;
}

Shape selected_shape(const Key& key, const Shape& shape) {
  return shape.ranked() ? select(key, shape, {Dims(shape.size(), 0)}).shape : shape;
}

void index_out_of_range(int64_t index, int64_t size) {
  fail(ErrorKind::index, "index ", index, " is out of range for an axis of size ", size);
}

}  // namespace wb
