#include "devices/cpu/copy.h"

#include <cstdlib>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/walk.h"

namespace wb::cpu {
namespace {

// A square of this side stays in the L1 cache while it is read across and written down.
constexpr int64_t kBlock = 16;

// Operand 1 is the source.
bool transposes(const Walk<2>& walk) {
  const auto& axes = walk.axes();
  return axes.size() > 1 && std::abs(axes[0].steps[1]) >= kBlock && axes[1].steps[1] == 1 &&
         axes[0].size >= kBlock;
}

template <class T>
void copy_in_blocks(T* to, const T* from, const Walk<2>& walk, int64_t count) {
  const int64_t columns = walk.axes()[0].size, rows = walk.axes()[1].size;
  const auto across = walk.axes()[0].steps, down = walk.axes()[1].steps;
  const int64_t bands = ceil_div(rows, kBlock), matrices = count / (rows * columns);
  const auto copy_band = [&](int64_t band) {
    const int64_t first_row = band % bands * kBlock, height = std::min(kBlock, rows - first_row);
    const int64_t corner = (band / bands * rows + first_row) * columns;
    walk.runs(corner, corner + 1, [&](const auto& offsets, int64_t) {
      for (int64_t column = 0; column < columns; column += kBlock) {
        for (int64_t row = 0; row < height; ++row) {
          copy_run(to + offsets[0] + row * down[0] + column * across[0], across[0],
                   from + offsets[1] + row + column * across[1], across[1],
                   std::min(kBlock, columns - column));
        }
      }
    });
  };
  parallel_for(matrices * bands, grain_for(kBlock * columns), [&](int64_t begin, int64_t end) {
    for (int64_t band = begin; band < end; ++band) copy_band(band);
  });
}

}  // namespace

void copy_into(const Tensor& to, const Tensor& from) {
  if (to.count() == 0) return;
  const Dims from_strides = broadcast_strides(from.shape(), from.strides(), to.shape());
  const Walk<2> walk(to.shape(), {to.strides().data(), from_strides.data()});
  visit_by_size(to.dtype(), [&]<class T>() {
    T* target = host_data<T>(to);
    const T* source = host_data<T>(from);
    if (transposes(walk)) return copy_in_blocks(target, source, walk, to.count());
    parallel_for(to.count(), kGrain, [&](int64_t begin, int64_t end) {
      walk.runs(begin, end, [&](const auto& offsets, int64_t length) {
        copy_run(target + offsets[0], walk.step(0), source + offsets[1], walk.step(1), length);
      });
    });
  });
}

Tensor contiguous(const Tensor& x) {
  if (x.is_contiguous()) return x;
  Tensor copy = allocate(x.type(), x.device());
  copy_into(copy, x);
  return copy;
}

bool is_large_transpose(const Tensor& x) {
  return x.count() > kGrain && transposes({x.shape(), {x.strides().data(), x.strides().data()}});
}

}  // namespace wb::cpu
