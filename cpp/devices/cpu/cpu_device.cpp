#include "devices/cpu/cpu_device.h"

#include "core/host.h"
#include "devices/cpu/kernels/common.h"
#include "devices/cpu/traversal/copy.h"

namespace wb::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice() : Device("cpu:0", Kind::host, "this machine's processor") {}

  Tensors execute(const Call& call, Types&& types) override {
    const Kernel& kernel = kernels_.of(call.op);
    if (needs_widening(kernel, call)) return execute_in_float32(call, types);
    if (kernel.make) return kernel.make(call, std::move(types));
    if (!kernel.fill) fail(ErrorKind::runtime, "there is no kernel for it on ", name());
    Tensors outputs = only(allocate(std::move(types[0]), *this));
    kernel.fill(call, outputs[0]);
    return outputs;
  }

  Tensor execute_in_place(const Call& call) override {
    const Kernel& kernel = kernels_.of(call.op);
    if (!kernel.in_place || needs_widening(kernel, call) || !call.inputs[0].is_contiguous())
      return {};
    // The old value must not be read, through a weak reference say, nor left half overwritten.
    const host::Indivisible indivisible;
    Tensor out = call.inputs[0].alias();
    kernel.fill(call, out);
    return out;
  }

  bool can_chain(const Op& op, DType operand) const override { return cpu::can_chain(op, operand); }
  Tensors execute_chain(const Chain& chain, TensorSpan inputs) override {
    return cpu::execute_chain(chain, inputs);
  }

  Tensor to_host(const Tensor& tensor) override { return tensor; }
  Tensor from_host(const Tensor& tensor) override {
    Tensor copy = allocate(tensor.type());
    copy_into(copy, tensor);
    return copy;
  }
  Tensor adopt(const Tensor& tensor) override { return tensor; }

  // All that no logical device has on its account.
  int64_t live_bytes() const override {
    return std::max<int64_t>(allocator::usage().live_bytes - Storage::Account::all_block_bytes, 0);
  }

 private:
  static bool needs_widening(const Kernel& kernel, const Call& call) {
    return kernel.widens && is_half(call.inputs[0].dtype());
  }

  Tensors execute_in_float32(const Call& call, const Types& types) {
    const auto wide = [](DType dtype) { return is_half(dtype) ? DType::float32 : dtype; };
    Tensors inputs;
    for (const Tensor& x : call.inputs) inputs.push_back(cast(x, wide(x.dtype())));
    Types wide_types = types;
    for (TensorType& type : wide_types) type.dtype = wide(type.dtype);
    Tensors outputs = execute({call.op, inputs, call.attrs}, std::move(wide_types));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = cast(outputs[i], types[i].dtype);
    return outputs;
  }

  const Kernels kernels_;
};

}  // namespace

Device& host_device() {
  static Device& device = *new CpuDevice;  // Values may outlive static destructors.
  return device;
}

}  // namespace wb::cpu
