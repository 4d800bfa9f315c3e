#include "devices/cpu/cpu_device.h"

#include "core/host.h"

namespace wb::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::string name) : Device(std::move(name)) {
    for (auto add : {add_creation_kernels, add_elementwise_kernels, add_gather_kernels,
                     add_manipulation_kernels, add_matmul_kernel, add_random_kernels,
                     add_reduction_kernels, add_summary_kernel}) {
      add(kernels_);
    }
  }

  Tensors execute(const Call& call, Types&& types) override {
    const Kernel& kernel = kernels_.of(call.op);
    if (kernel.make) return kernel.make(call, std::move(types));
    if (!kernel.fill) fail(ErrorKind::runtime, "there is no kernel for it on ", name());
    Tensors outputs = only(allocate(std::move(types[0]), *this));
    kernel.fill(call, outputs[0]);
    return outputs;
  }

  Tensor execute_in_place(const Call& call) override {
    const Kernel& kernel = kernels_.of(call.op);
    if (!kernel.in_place || !call.inputs[0].is_contiguous()) return {};
    // The old value must not be read, through a weak reference say, nor left half overwritten.
    const host::Indivisible indivisible;
    Tensor out = call.inputs[0].alias();
    kernel.fill(call, out);
    return out;
  }

  Tensor to_host(const Tensor& tensor) override { return tensor; }

 private:
  KernelTable kernels_;
};

}  // namespace

Device& host_device() {
  static Device& device = *new CpuDevice("cpu:0");  // Values may outlive static destructors.
  return device;
}

}  // namespace wb::cpu
