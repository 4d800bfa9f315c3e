// Reading and writing through index tensors. The indices pick rows of a contiguous value, a row
// being all its axes after the indexed ones.
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

// Folds the indices for one more axis into the rows. A bad one is reported, and taken as 0.
constexpr const char* kRows = R"(
KERNEL run(GLOBAL int64* rows, int64 rows_at, GLOBAL const int64* indices, int64 indices_at,
           GLOBAL int64* fault, int64 fault_at, int64 launch, int64 count, int64 size, int64 lowest,
           int is_first) {
  if (ITEM >= count) return;
  int64 index = indices[indices_at + ITEM];
  if (index < lowest || index >= size) {
    if (fault[0] == 0) fault[0] = launch, fault[1] = index, fault[2] = size;
    index = 0;
  }
  rows[ITEM] = (is_first ? 0 : rows[ITEM] * size) + (index < 0 ? index + size : index);
}
)";

constexpr const char* kGather = R"(
KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, GLOBAL const int64* rows,
           int64 rows_at, int64 count, int64 width) {
  if (ITEM < count) out[ITEM] = x[x_at + rows[ITEM / width] * width + ITEM % width];
}
)";

// Each element has one thread that may write to it, and that takes the indices in order. So
// repeated indices give the same result on every run, which atomics would not.
constexpr const char* kScatter = R"(
KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* values, int64 values_at,
           GLOBAL const int64* rows, int64 rows_at, int64 picks, int64 width, int64 owners) {
  const int64 owner = ITEM / width, column = ITEM % width;
  for (int64 i = 0; i < picks && owner < owners; ++i) {
    const int64 row = rows[i];
    if ((row & (owners - 1)) == owner) out[row * width + column] WRITE values[values_at + i * width + column];
  }
}
)";

Tensor picked_rows(GpuDevice& device, const Shape& from, TensorSpan indices, bool wrap) {
  Shape shape;
  for (const Tensor& index : indices) shape = broadcast(shape, index.shape());
  const Tensor rows = device.allocate({DType::int64, shape});
  for (size_t axis = 0; axis < indices.size() && rows.count() > 0; ++axis) {
    const int64_t size = from[axis];
    if (size == 0) fail(ErrorKind::index, "every index is out of range for a size of 0");
    device.launch(
        {kRows}, [] { return kRows; }, rows.count(), rows,
        contiguous(strided::broadcast(indices[axis], shape)), device.index_fault(),
        device.next_suspect(), rows.count(), size, wrap ? -size : int64_t{0}, int{axis == 0});
    device.suspect_fault();
  }
  return rows;
}

Shape row_shape(const Tensor& x, TensorSpan indices) {
  return {x.shape().begin() + indices.size(), x.shape().end()};
}

Tensors gather_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor& x = call.inputs[0];
  const TensorSpan indices = call.inputs.subspan(1);
  const Tensor rows = picked_rows(device, x.shape(), indices, call.attrs[0].flag());
  const Tensor out = device.allocate(types[0]);
  const DType moved = same_size(out.dtype());
  device.launch(
      {kGather, moved}, [&] { return element_type("X", moved) + kGather; }, out.count(), out,
      contiguous(x), rows, out.count(), row_shape(x, indices).count());
  return only(out);
}

template <bool accumulate>
Tensors scatter_kernel(GpuDevice& device, const Call& call, const Types& types) {
  constexpr int64_t kThreads = 4096, kMaxOwners = 256, kLongestSum = 4096;
  const Tensor& x = call.inputs[0];
  const TensorSpan indices = call.inputs.subspan(2);
  const Tensor rows = picked_rows(device, x.shape(), indices, call.attrs[0].flag());
  const Shape row = row_shape(x, indices);
  Shape written = rows.shape();
  written.append(row.begin(), row.end());
  check_limits(written);

  const bool would_drift = is_half(x.dtype()) || rows.count() > kLongestSum;
  const DType dtype = accumulate && would_drift ? device.total_of(x.dtype()) : x.dtype();
  const Tensor out = device.allocate({dtype, x.shape()});
  copy_into(out, cast(x, dtype));
  const Tensor values = contiguous(strided::broadcast(cast(call.inputs[1], dtype), written));
  const int64_t width = row.count(),
                wanted = std::min(kThreads / std::max<int64_t>(width, 1), rows.count());
  const int64_t owners = std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 1, kMaxOwners));
  const DType element = accumulate ? dtype : same_size(dtype);
  const auto source = [&] {
    return element_type("X", element) + defined("WRITE", accumulate ? "+=" : "=") + kScatter;
  };
  device.launch({kScatter, accumulate, element}, source, width * owners, out, values, rows,
                rows.count(), width, owners);
  return only(cast(out, types[0].dtype));
}

}  // namespace

void add_gather_kernels(KernelTable& table) {
  table["gather"] = {.run = gather_kernel, .only_moves = true};
  table["scatter"] = {.run = scatter_kernel<false>, .only_moves = true};
  table["index_add"] = {.run = scatter_kernel<true>};
}

}  // namespace wb::gpu
