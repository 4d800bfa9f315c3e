#include "devices/cpu/traversal/copy.h"

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/blocked_transpose.h"

namespace wb::cpu {

void copy_into(const Tensor& to, const Tensor& from) {
  if (to.count() == 0) return;
  const Dims from_strides = broadcast_strides(from.shape(), from.strides(), to.shape());
  const Walk<2> walk(to.shape(), {to.strides().data(), from_strides.data()});
  visit_by_size(to.dtype(), [&]<class T>() {
    T* target = host_data<T>(to);
    const T* source = host_data<T>(from);
    if (transposes(walk)) {
      const auto store = [&](const BlockedTranspose<T>& block, int64_t at, int64_t rows,
                             int64_t columns) {
        block.store(target + at, walk.axes()[1].steps[0], walk.step(0), rows, columns);
      };
      return for_transposed_blocks(source, walk, to.count(), store);
    }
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
