// Reading and writing through index tensors.
#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/tile_reader.h"
#include "devices/strided.h"

namespace wb::cpu {
namespace {

// The offset in `x` of each block that the indices pick. Every index is checked here, in order
// and before anything is written, so the error always names the first bad one.
Tensor block_offsets(const Tensor& x, TensorSpan indices, bool wrap) {
  const Shape shape = strided::index_shape(indices);
  Tensor offsets = allocate({DType::int64, shape}, x.device());
  int64_t* offset = host_data<int64_t>(offsets);
  serial_for(shape.count(), kGrain, [&](int64_t begin, int64_t end) {
    std::fill(offset + begin, offset + end, 0);
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const int64_t size = x.shape()[axis], stride = x.strides()[axis], lowest = wrap ? -size : 0;
      TileReader reader(indices[axis], shape);
      for_tiles(begin, end, [&](int64_t at, int64_t length) {
        const auto* index = static_cast<const int64_t*>(reader.read(at, length));
        for (int64_t i = 0; i < length; ++i) {
          if (index[i] < lowest || index[i] >= size) index_out_of_range(index[i], size);
          offset[at + i] += (index[i] < 0 ? index[i] + size : index[i]) * stride;
        }
      });
    }
  });
  return offsets;
}

void gather_kernel(const Call& call, const Tensor& out) {
  const Tensor& x = call.inputs[0];
  const TensorSpan indices = call.inputs.subspan(1);
  const Tensor offsets = block_offsets(x, indices, call.attrs[0].flag());
  const Shape block = strided::row_shape(x, indices);
  const int64_t size = block.count();
  const Walk<1> walk(block, {x.strides().data() + indices.size()});
  visit_by_size(x.dtype(), [&]<class T>() {
    const int64_t* offset = host_data<int64_t>(offsets);
    const T* from = host_data<T>(x);
    parallel_for(offsets.count(), grain_for(size), [&](int64_t begin, int64_t end) {
      T* to = host_data<T>(out) + begin * size;
      for (int64_t i = begin; i < end; ++i) {
        if (size == 1) {
          *to++ = from[offset[i]];
          continue;
        }
        walk.runs(0, size, [&](const auto& within, int64_t length) {
          copy_run(to, 1, from + offset[i] + within[0], walk.step(0), length);
          to += length;
        });
      }
    });
  });
}

// Serial, so that repeated indices give the same result on every run.
template <bool Accumulate>
void scatter_kernel(const Call& call, const Tensor& out) {
  const TensorSpan indices = call.inputs.subspan(2);
  const Tensor offsets = block_offsets(out, indices, call.attrs[0].flag());
  const Shape block = strided::row_shape(out, indices);
  const int64_t size = block.count();
  Shape written = offsets.shape();
  written.append(block.begin(), block.end());
  check_limits(written);
  const Tensor values = contiguous(strided::broadcast(call.inputs[1], written));
  copy_into(out, call.inputs[0]);
  const auto write = [&]<class T>() {
    serial_for(offsets.count(), grain_for(size), [&](int64_t begin, int64_t end) {
      const int64_t* offset = host_data<int64_t>(offsets);
      const T* from = host_data<T>(values) + begin * size;
      T* base = host_data<T>(out);
      for (int64_t i = begin; i < end; ++i, from += size) {
        T* to = base + offset[i];
        for (int64_t j = 0; j < size; ++j) to[j] = Accumulate ? T(to[j] + from[j]) : from[j];
      }
    });
  };
  if constexpr (Accumulate) {
    visit(out.dtype(), [&]<Number T>() { write.template operator()<T>(); });
  } else {
    visit_by_size(out.dtype(), write);
  }
}

// Whether some place is added to so often that float32 would drift.
bool adds_up_long_sums(const Call& call, const Tensor& out) {
  constexpr int kMaxTerms = 16;
  const TensorSpan indices = call.inputs.subspan(2);
  if (real_dtype(out.dtype()) != DType::float32 || out.count() == 0) return false;
  const Tensor offsets = block_offsets(out, indices, call.attrs[0].flag());
  if (offsets.count() <= kMaxTerms) return false;
  const int64_t size = strided::row_shape(out, indices).count();
  std::vector<uint8_t> terms(out.count() / size);
  const int64_t* offset = host_data<int64_t>(offsets);
  return std::any_of(offset, offset + offsets.count(),
                     [&](int64_t at) { return ++terms[at / size] > kMaxTerms; });
}

void index_add_kernel(const Call& call, const Tensor& out) {
  if (!adds_up_long_sums(call, out)) return scatter_kernel<true>(call, out);
  const DType wide = promote(out.dtype(), DType::float64);
  Tensors inputs(call.inputs.begin(), call.inputs.end());
  for (int i : {0, 1}) inputs[i] = cast(inputs[i], wide);
  const Tensor totals = allocate({wide, out.shape()}, out.device());
  scatter_kernel<true>({call.op, inputs, call.attrs}, totals);
  copy_into(out, cast(totals, out.dtype()));
}

Tensors nonzero_kernel(const Call& call, Types&&) {
  const Tensor mask = contiguous(call.inputs[0]);
  const bool* set = host_data<bool>(mask);
  int64_t found = 0;
  serial_for(mask.count(), kGrain, [&](int64_t begin, int64_t end) {
    found += std::count(set + begin, set + end, true);
  });
  Tensors positions;
  for (int axis = 0; axis < mask.rank(); ++axis) {
    positions.push_back(allocate({DType::int64, {found}}, mask.device()));
  }
  int64_t next = 0;
  serial_for(mask.count(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (!set[i]) continue;
      int64_t rest = i;
      for (int axis = mask.rank() - 1; axis > 0; rest /= mask.shape()[axis--]) {
        host_data<int64_t>(positions[axis])[next] = rest % mask.shape()[axis];
      }
      host_data<int64_t>(positions[0])[next++] = rest;
    }
  });
  return positions;
}

}  // namespace

const Kernels::Part gather_kernels([](Kernels& table) {
  table["gather"] = {.fill = gather_kernel};
  table["scatter"] = {.fill = scatter_kernel<false>};
  table["index_add"] = {.fill = index_add_kernel, .widens = true};
  table["nonzero"] = {.make = nonzero_kernel};
});

}  // namespace wb::cpu
