#include "devices/cpu/traversal/tile_reader.h"

#include "devices/cpu/traversal/copy.h"

namespace wb::cpu {

TileReader::TileReader(const Tensor& x, const Shape& shape)
    : data_(host_data(x)), dtype_(x.dtype()) {
  const int64_t count = shape.count();
  if (x.count() == count && x.is_contiguous()) return;
  if (x.count() > 1) {
    const Dims strides = broadcast_strides(x.shape(), x.strides(), shape);
    walk_.emplace(shape, std::array{strides.data()});
    mode_ = Mode::strided;
    if (walk_->axes().size() > 1 || walk_->step(0) != 0) return;
  }
  mode_ = Mode::repeated;
  visit_by_size(dtype_, [&]<class T>() {
    std::fill_n(reinterpret_cast<T*>(buffer_), std::min(count, kTile), *host_data<T>(x));
  });
}

const void* TileReader::gather(int64_t begin, int64_t length) {
  return visit_by_size(dtype_, [&]<class T>() -> const void* {
    const int64_t step = walk_->step(0);
    T* next = reinterpret_cast<T*>(buffer_);
    const T* tile = next;
    walk_->runs(begin, begin + length, [&](const auto& offsets, int64_t run) {
      const T* from = reinterpret_cast<const T*>(data_) + offsets[0];
      if (run == length && step == 1) {
        tile = from;
      } else {
        copy_run(next, 1, from, step, run);
        next += run;
      }
    });
    return tile;
  });
}

}  // namespace wb::cpu
