// Constant folding: runs, once, the nodes whose inputs are all constants.
#include "dispatch/apply.h"
#include "graph/passes.h"

namespace wb {
namespace {

// A larger result costs more to hold in every cached trace than to compute again.
constexpr int64_t kMaxBytes = 1 << 20;

// Empty if the node is better left as it is.
Tensors folded(const Trace& trace, const Node& node) {
  const Device::Kind kind = node.device->kind;
  if (trace.is_pinned(node) || node.op->compose || routine_of(node.attrs) ||
      kind == Device::Kind::custom || kind == Device::Kind::parallel ||
      kind == Device::Kind::remote) {
    return {};
  }
  Tensors inputs;
  for (ValueIndex input : node.inputs) {
    const Tensor* elements = fixed_elements(trace, input);
    if (!elements) return {};
    inputs.push_back(*elements);
  }
  for (ValueIndex output : node.outputs) {
    if (trace.type(output).nbytes() > kMaxBytes) return {};
  }
  const Override there(placement.device, node.device);
  try {
    return execute({*node.op, inputs, node.attrs});
  } catch (const Error&) {
    return {};  // It will fail when it is run, if it ever is, and name its line then.
  }
}

}  // namespace

void fold_constants(Trace& trace) {
  Rewriter rewriter(trace);
  rewriter.walk([&](Node& node) {
    const Tensors results = folded(trace, node);
    if (results.empty()) rewriter.emit(std::move(node));
    for (size_t i = 0; i < results.size(); ++i) {
      Trace::Slot& slot = trace.slots[node.outputs[i]];
      // A number gets storage of its own, since that is what bears the mark.
      slot.held = slot.is_number ? cpu::host_device().from_host(results[i]) : results[i];
      if (slot.is_number) slot.held.payload().unplaced = true;
      trace.graph.values[node.outputs[i]].role = ValueInfo::Role::constant;
    }
  });
}

}  // namespace wb
