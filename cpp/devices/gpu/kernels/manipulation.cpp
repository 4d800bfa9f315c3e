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

Tensors copy_kernel(GpuDevice& device, const Call& call, const Types& types) {
  Tensor out = device.allocate(types[0]);
  copy_into(out, call.inputs[0]);
  return only(std::move(out));
}

void patch(GpuDevice&, const Call& call, const Tensor& out) {
  copy_into(strided::slice(out, call.attrs[0].key()), call.inputs[1]);
}

Tensors slice_update_kernel(GpuDevice& device, const Call& call, const Types& types) {
  Tensors outputs = copy_kernel(device, call, types);
  patch(device, call, outputs[0]);
  return outputs;
}

Tensors concat_kernel(GpuDevice& device, const Call& call, const Types& types) {
  Tensor out = device.allocate(types[0]);
  strided::for_each_part(call, out, copy_into);
  return only(std::move(out));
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
  table["copy"] = {.run = copy_kernel, .only_moves = true};
  table["slice_update"] = {.run = slice_update_kernel, .run_in_place = patch, .only_moves = true};
  table["concat"] = {.run = concat_kernel, .only_moves = true};
}

}  // namespace wb::gpu
