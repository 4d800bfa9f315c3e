// Reading and writing through index tensors. The indices pick rows of a contiguous value, a row
// being all its axes after the indexed ones.
#include "devices/gpu/kernels/common.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

Tensor picked_rows(GpuDevice& device, const Shape& from, TensorSpan indices, bool wrap) {
  const Shape shape = strided::index_shape(indices);
  const Tensor rows = device.allocate({DType::int64, shape});
  for (size_t axis = 0; axis < indices.size() && rows.count() > 0; ++axis) {
    const int64_t size = from[axis];
    if (size == 0) fail(ErrorKind::index, "every index is out of range for a size of 0");
    device.launch({"pick_rows.cl"}, rows.count(), rows,
                  contiguous(strided::broadcast(indices[axis], shape)), device.index_fault(),
                  device.next_indexing_launch(), rows.count(), size, wrap ? -size : int64_t{0},
                  int{axis == 0});
    device.note_indexing_launch();
  }
  return rows;
}

void fill_gathered(const Call& call, const Tensor& out) {
  GpuDevice& device = gpu_of(out);
  const Tensor& x = call.inputs[0];
  const TensorSpan indices = call.inputs.subspan(1);
  const Tensor rows = picked_rows(device, x.shape(), indices, call.attrs[0].flag());
  device.launch({"gather.cl", {{"X", same_size(out.dtype())}}}, out.count(), out, contiguous(x),
                rows, out.count(), strided::row_shape(x, indices).count());
}

template <bool accumulate>
Tensors scatter_kernel(GpuDevice& device, const Call& call, const Types& types) {
  constexpr int64_t kThreads = 4096, kMaxOwners = 256, kMaxFloatSumLength = 4096;
  const Tensor& x = call.inputs[0];
  const TensorSpan indices = call.inputs.subspan(2);
  const Tensor rows = picked_rows(device, x.shape(), indices, call.attrs[0].flag());
  const Shape row = strided::row_shape(x, indices);
  Shape written = rows.shape();
  written.append(row.begin(), row.end());
  check_limits(written);

  const bool would_drift = is_half(x.dtype()) || rows.count() > kMaxFloatSumLength;
  const DType dtype = accumulate && would_drift ? device.total_of(x.dtype()) : x.dtype();
  const Tensor out = device.allocate({dtype, x.shape()});
  copy_into(out, cast(x, dtype));
  const Tensor values = contiguous(strided::broadcast(cast(call.inputs[1], dtype), written));
  const int64_t width = row.count(),
                wanted = std::min(kThreads / std::max<int64_t>(width, 1), rows.count());
  const int64_t owners = std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 1, kMaxOwners));
  const DType element = accumulate ? dtype : same_size(dtype);
  device.launch({"scatter.cl", {{"X", element}, {"ASSIGN", accumulate ? "+=" : "="}}},
                width * owners, out, values, rows, rows.count(), width, owners);
  return only(cast(out, types[0].dtype));
}

}  // namespace

const Kernels::Part gather_kernels([](Kernels& table) {
  table["gather"] = {.fill = fill_gathered, .only_moves = true};
  table["scatter"] = {.make = scatter_kernel<false>, .only_moves = true};
  table["index_add"] = {.make = scatter_kernel<true>};
});

}  // namespace wb::gpu
