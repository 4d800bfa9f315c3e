#include "devices/execute.h"

#include "devices/meter.h"
#include "devices/pending.h"
#include "devices/placement.h"
#include "ops/ops.h"

namespace wb {

Types infer(const Call& call) {
  Types types = call.op.infer(call);
  for (const TensorType& type : types) check_limits(type.shape);
  return types;
}

Tensors run_kernel(Device& device, const Call& call, Types&& types) {
  const meter::Run run(device, call, types);
  Tensors outputs =
      call.op.kernel ? call.op.kernel(call, types) : device.execute(call, std::move(types));
  run.done(outputs);
  return outputs;
}

Tensors execute(const Call& call) {
  const auto stands_in = [](const Tensor& x) { return x.payload().stands_in(); };
  if (std::ranges::any_of(call.inputs, stands_in)) [[unlikely]] {
    Tensors inputs;
    for (const Tensor& x : call.inputs) inputs.push_back(ready(x));
    return run_kernel(place(call), {call.op, inputs, call.attrs}, infer(call));
  }
  return run_kernel(place(call), call, infer(call));
}

Tensor snapshot(const Tensor& x) {
  return x.payload().exposed ? execute({ops::copy, {&x, 1}, {}})[0] : x.alias();
}

}  // namespace wb
