#include "graph/frame.h"

#include "devices/meter.h"
#include "devices/pending.h"
#include "dispatch/apply.h"
#include "graph/control_flow.h"

namespace wb {
namespace {

// The mark is on the payload, which other values may share, so it goes on a copy.
Tensor with_mark(const Tensor& x, bool is_number) {
  const Tensor copy = cpu::host_device().from_host(ready(x));
  copy.payload().unplaced = is_number;
  return copy.standing_for(x);
}

Tensor overwritten(const Call& call) {
  const Tensor& x = call.inputs[0];
  if (x.value().use_count() > 1 || x.value()->payload.use_count() > 1 || x.payload().exposed ||
      x.payload().unplaced) {
    return {};
  }
  const meter::Run run(x.device(), call);
  Tensor result = x.device().execute_in_place(call);
  if (result) run.done();
  return result;
}

}  // namespace

Frame::Frame(const Trace& trace, TensorSpan inputs) : trace_(trace), values_(trace.slots.size()) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    values_[trace.inputs[i]] = several_devices ? marked(inputs[i], trace.inputs[i]) : inputs[i];
  }
}

void Frame::dispatch_node(const Node& node, AttrSpan attrs) {
  if (access_variable(node)) return;
  const Op& op = *node.op;
  Tensors inputs;
  for (ValueIndex input : node.inputs) inputs.push_back(at(input));
  const Call call{op, inputs, attrs};
  const Trace::Slot* result = node.outputs.empty() ? nullptr : &trace_.slots[node.outputs[0]];
  // Python's arithmetic stays with this thread, as do a branch's choice and a wait for input.
  const bool waits_for_input = op.definition && inputs.empty();
  const bool may_queue = result && !result->is_number && !is_control_flow(op) && !waits_for_input;
  const Override there(placement.device, several_devices ? node.device : nullptr);
  const Override queued(placement.asynchronous, placement.asynchronous && may_queue);
  if (op.compose) return store(node, wb::apply(op, inputs, attrs));
  if (&op == &to_device_op) {
    return store(node, only(transfer(inputs[0], *node.device, result->reason)));
  }
  // Handlers see the ops of the branch that is taken, as they would without a trace.
  if (is_control_flow(op) && context.top && !context.staging) {
    const Override inside(current_scope(), nested_scope(op.name));
    return store(node, routine_of(attrs)->run(inputs));
  }
  try {
    store(node, blaming(op.name, [&] { return dispatch(call); }));
  } catch (const std::exception& error) {
    context.tell(&Handler::on_failure, call, error.what());
    meter::publish_failure(op, *node.device, error);
    throw;
  }
}

void Frame::execute_node(const Node& node, bool may_overwrite) {
  if (access_variable(node)) return;
  Tensors inputs;
  for (ValueIndex input : node.inputs) {
    const Tensor& x = at(input);
    inputs.push_back(x.payload().stands_in() ? ready(x) : x);
  }
  const Call call{*node.op, inputs, node.attrs};
  meter::as_op(*node.op, *node.device, [&] {
    if (may_overwrite) {
      values_[node.inputs[0]] = {};
      if (Tensor result = overwritten(call)) return store(node, only(std::move(result)));
    }
    Types types;
    for (ValueIndex output : node.outputs) types.push_back(trace_.type(output));
    store(node, run_kernel(*node.device, call, std::move(types)));
  });
}

Tensors Frame::outputs() const {
  return mapped<Tensors>(trace_.outputs, [&](ValueIndex x) { return marked(at(x), x); });
}

bool Frame::access_variable(const Node& node) {
  if (node.inputs.empty()) return false;
  Variable* variable = trace_.slots[node.inputs[0]].variable.get();
  if (!variable) return false;
  if (node.outputs.empty()) {
    const Tensor value = marked(at(node.inputs[1]), node.inputs[0]);
    variable->assign(value);
    context.tell(&Handler::on_assignment, value, "assign()");
  } else {
    values_[node.outputs[0]] = variable->read();
  }
  return true;
}

void Frame::store(const Node& node, Tensors&& results) {
  // Only a trace that left sizes unknown can be wrong about this.
  if (results.size() != node.outputs.size()) fail(ErrorKind::value, "its results differ in number");
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueIndex output = node.outputs[i];
    values_[output] =
        several_devices ? marked(std::move(results[i]), output) : std::move(results[i]);
  }
}

Tensor Frame::marked(Tensor x, ValueIndex value) const {
  const bool is_number = trace_.slots[value].is_number;
  if (is_unplaced(x) == is_number || &x.device() != &cpu::host_device()) return x;
  if (x.payload().symbolic) return x.payload().unplaced = is_number, x;
  return x.rank() == 0 ? with_mark(x, is_number) : x;
}

}  // namespace wb
