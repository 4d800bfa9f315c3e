#include "dispatch/transcript.h"

#include <chrono>

#include "devices/placement.h"
#include "dispatch/apply.h"
#include "dispatch/variable.h"

namespace wb {
namespace {

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Transcript::Transcript(std::shared_ptr<Recording> recording, bool inspectable)
    : recording_(std::move(recording)), graph_(recording_->graph), inspectable_(inspectable) {
  constexpr size_t kTypicalNodes = 32;
  graph_.nodes.reserve(kTypicalNodes);
  graph_.values.reserve(2 * kTypicalNodes);
}

ValueIndex Transcript::add_value(ValueId id, const Tensor& like, Role role, NodeIndex producer) {
  const auto index = static_cast<ValueIndex>(graph_.values.size());
  graph_.values.push_back({id, like.type(), &like.device(), role, producer});
  index_.set(id, index);
  return index;
}

ValueIndex Transcript::add_tensor(const Tensor& tensor, Role role, NodeIndex producer) {
  const ValueIndex index = add_value(tensor.id(), tensor, role, producer);
  if (!inspectable_) return index;
  if (role == Role::constant) {
    // Scopes and values draw their ids from one counter, so an id tells which came first.
    const Scope* scope = current_scope().get();
    while (scope && scope->id > tensor.id()) scope = scope->parent.get();
    if (scope) graph_.values[index].scope = scope->id;
  }
  // An output is kept only once its node is there: keeping can let another thread look.
  if (producer == kNoIndex) recording_->keep(Part::value, index, tensor);
  return index;
}

ValueIndex Transcript::add_variable(const Variable& variable) {
  if (const ValueIndex known = index_.find(variable.id); known != kNoIndex) return known;
  const ValueIndex index = add_value(variable.id, variable.peek(), Role::variable, kNoIndex);
  graph_.values[index].name = variable.name;
  return index;
}

void Transcript::add_read(ValueIndex variable, const Tensor& value) {
  Node node = make_node(read_op(), value.device());
  node.start_ns = now_ns();
  node.inputs.push_back(variable);
  const ValueIndex output =
      add_tensor(value, Role::computed, static_cast<NodeIndex>(graph_.nodes.size()));
  node.outputs.push_back(output);
  graph_.nodes.push_back(std::move(node));
  if (inspectable_) recording_->keep(Part::value, output, value);
}

Node& Transcript::add_node(const Call& call, TensorSpan outputs, Role role) {
  Node node = make_node(call.op, outputs.empty() ? place(call) : outputs[0].device());
  node.attrs.assign(call.attrs.begin(), call.attrs.end());
  for (const Tensor& input : call.inputs) {
    const ValueIndex index = index_.find(input.id());
    node.inputs.push_back(index != kNoIndex ? index : add_tensor(input, Role::constant));
  }
  const auto producer = static_cast<NodeIndex>(graph_.nodes.size());
  for (const Tensor& output : outputs) {
    node.outputs.push_back(
        add_tensor(output, is_inexact(output.dtype()) ? role : Role::detached, producer));
  }
  graph_.nodes.push_back(std::move(node));
  for (size_t i = 0; i < outputs.size() && inspectable_; ++i) {
    recording_->keep(Part::value, graph_.nodes[producer].outputs[i], outputs[i]);
  }
  return graph_.nodes[producer];
}

Tensors Transcript::run_and_add(const Call& call, Role role) {
  const int64_t start = inspectable_ ? now_ns() : 0;
  Tensors outputs = dispatch(call);
  if (outputs.empty()) return outputs;
  const int64_t duration = inspectable_ ? now_ns() - start : 0;
  Node& node = add_node(call, outputs, role);
  node.start_ns = start;
  node.duration_ns = duration;
  return outputs;
}

Node Transcript::make_node(const Op& op, Device& device) const {
  Node node{.op = &op, .device = &device};
  if (!inspectable_) return node;
  node.position = host::current_position();
  node.scope = current_scope();
  node.for_tangent = context.pushing_forward;
  if (context.differentiating != kNoValue) {
    node.phase = Phase::backward;
    const ValueIndex result = index_.find(context.differentiating);
    if (result != kNoIndex) node.forward = graph_.values[result].producer;
  }
  return node;
}

}  // namespace wb
