// More CPUs on the same cores, each with a memory account of its own and real copies between them,
// so that placement can be taught on any machine.
#include <deque>

#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"

namespace wb::cpu {
namespace {

class LogicalDevice final : public Device {
 public:
  explicit LogicalDevice(int number)
      : Device("cpu:" + std::to_string(number), Kind::host, "logical, on the cores of cpu:0") {}

  Tensors execute(const Call& call, Types&& types) override {
    Tensors outputs = host_device().execute(call, std::move(types));
    for (Tensor& output : outputs) output = adopt(output);
    return outputs;
  }

  Tensor execute_in_place(const Call& call) override {
    return host_device().execute_in_place(call);
  }

  bool can_chain(const Op& op, DType operand) const override {
    return host_device().can_chain(op, operand);
  }

  Tensors execute_chain(const Chain& chain, TensorSpan inputs) override {
    Tensors outputs = host_device().execute_chain(chain, inputs);
    for (Tensor& output : outputs) output = adopt(output);
    return outputs;
  }

  Tensor to_host(const Tensor& tensor) override { return tensor; }
  Tensor from_host(const Tensor& tensor) override { return adopt(host_device().from_host(tensor)); }

  Tensor adopt(const Tensor& tensor) override {
    static_cast<Storage&>(tensor.payload()).charge_to(account_);
    if (&tensor.device() == this) return tensor;
    return {tensor.type(), *this, tensor.value()->payload, tensor.layout()};
  }

  int64_t live_bytes() const override { return account_.bytes; }

 private:
  Storage::Account account_;
};

}  // namespace

Device& logical_device(int number) {
  static auto& all = *new std::deque<LogicalDevice>;
  while (std::ssize(all) < number) all.emplace_back(all.size() + 1);
  return all[number - 1];
}

}  // namespace wb::cpu
