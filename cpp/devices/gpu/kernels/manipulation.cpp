// Views, and the copies that join or patch values.
#include "devices/cpu/cpu_device.h"
#include "devices/gpu/kernels/common.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

// A view is only a new layout, and the CPU's kernels for those never look at the payload.
Tensors view_kernel(GpuDevice&, const Call& call, const Types& types) {
  return cpu::host_device().execute(call, Types(types));
}

Tensors reshape_kernel(GpuDevice&, const Call& call, const Types& types) {
  return only(reshaped(call.inputs[0], types[0].shape));
}

void fill_copy(GpuDevice&, const Call& call, const Tensor& out) { copy_into(out, call.inputs[0]); }

void fill_updated(GpuDevice&, const Call& call, const Tensor& out) {
  strided::update_slice(call, out, copy_into);
}

void fill_joined(GpuDevice&, const Call& call, const Tensor& out) {
  strided::for_each_part(call, out, copy_into);
}

}  // namespace

Tensor reshaped(const Tensor& x, const Shape& shape) {
  const Tensor view = strided::reshape(x, shape);
  return view ? view : strided::reshape(contiguous(x), shape);
}

void add_manipulation_kernels(KernelTable& table) {
  for (auto op :
       {"identity", "stop_gradient", "permute_dims", "broadcast_to", "slice", "unstack"}) {
    table[op] = {.run = view_kernel, .only_moves = true};
  }
  table["reshape"] = {.run = reshape_kernel, .only_moves = true};
  table["copy"] = {.run = filled<fill_copy>, .only_moves = true};
  table["slice_update"] = {
      .run = filled<fill_updated>, .run_in_place = fill_updated, .only_moves = true};
  table["concat"] = {.run = filled<fill_joined>, .only_moves = true};
}

}  // namespace wb::gpu
