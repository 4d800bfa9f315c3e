#include "dispatch/tape.h"

#include <chrono>

#include "dispatch/apply.h"
#include "dispatch/variable.h"
#include "ops/ops.h"

namespace wb {
namespace {

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A rule must see what the op saw, whatever another library writes there in between.
bool needs_own_copy(const Call& call, size_t input) {
  const auto reads = [&](const Rule& rule) { return rule.reads_input(input); };
  return call.inputs[input].payload().exposed &&
         std::ranges::any_of(call.op.derivative.rules, reads);
}

}  // namespace

void check_has_gradient(DType dtype) {
  if (!is_inexact(dtype)) {
    fail(ErrorKind::type, "only floating-point tensors have gradients, not ", dtype);
  }
}

Tape::Tape(const Options& options)
    : options_(options),
      recording_(std::make_shared<Recording>(options.budget)),
      graph_(recording_->graph) {
  constexpr size_t kTypicalNodes = 32;
  graph_.nodes.reserve(kTypicalNodes);
  graph_.values.reserve(2 * kTypicalNodes);
  saved_.reserve(2 * kTypicalNodes);
}

void Tape::check_usable() const {
  if (spent_) {
    fail(ErrorKind::runtime, "this tape has given its gradients and let go of what it saved; ",
         "make it with GradientTape(persistent=True) to ask more than once");
  }
}

// Ops that used the value before now took it for a constant, and go on doing so: it enters the
// graph a second time.
void Tape::watch(const Tensor& tensor) {
  check_has_gradient(tensor.dtype());
  if (find_differentiable(tensor.id()) == kNoIndex) add_tensor(tensor, Role::watched);
}

void Tape::watch(const Variable& variable) {
  check_has_gradient(variable.peek().dtype());
  if (index_.find(variable.id) != kNoIndex) return;
  const ValueIndex index = add_value(variable.id, variable.peek(), Role::variable);
  graph_.values[index].name = variable.name;
}

Tensors Tape::handle(const Call& call) {
  bool differentiable = false, downstream = false;
  for (size_t i = 0; i < call.inputs.size() && !spent_; ++i) {
    const ValueIndex index = index_.find(call.inputs[i].id());
    if (index == kNoIndex) continue;
    const ValueInfo& input = graph_.values[index];
    differentiable |= input.differentiable() && call.op.derivative.rule(i);
    downstream |= input.role != Role::constant;
  }
  // What lies past a cut in the path is recorded only to show where the gradient was lost.
  if (!differentiable && !(downstream && options_.inspectable)) return dispatch(call);

  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!differentiable || !needs_own_copy(call, i)) continue;
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    inputs[i] = handle({ops::copy, call.inputs.subspan(i, 1), {}})[0];
    return handle({call.op, inputs, call.attrs});
  }

  const int64_t start = options_.inspectable ? now_ns() : 0;
  Tensors outputs = dispatch(call);
  if (outputs.empty()) return outputs;
  const int64_t duration = options_.inspectable ? now_ns() - start : 0;

  Node node = make_node(call.op, outputs[0].device());
  node.start_ns = start;
  node.duration_ns = duration;
  node.attrs.assign(call.attrs.begin(), call.attrs.end());
  for (const Tensor& input : call.inputs) {
    const ValueIndex index = index_.find(input.id());
    node.inputs.push_back(index != kNoIndex ? index : add_tensor(input, Role::constant));
  }
  const auto producer = static_cast<NodeIndex>(graph_.nodes.size());
  for (const Tensor& output : outputs) {
    const bool on_path = differentiable && is_inexact(output.dtype());
    node.outputs.push_back(add_tensor(output, on_path ? Role::computed : Role::detached, producer));
  }
  save_for_rules(node, call.inputs, outputs);
  graph_.nodes.push_back(std::move(node));
  return outputs;
}

// Reads of one value share a node, and the variable's gradient is the sum over its nodes.
Tensor Tape::read(const Variable& variable) {
  Tensor value = variable.read();
  if (spent_ || !is_inexact(value.dtype())) return value;
  if (variable.trainable && options_.inspectable) watch(variable);
  const ValueIndex source = index_.find(variable.id);
  if (source == kNoIndex || find_differentiable(value.id()) != kNoIndex) return value;

  Node node = make_node(read_op(), value.device());
  node.start_ns = now_ns();
  node.inputs.push_back(source);
  node.outputs.push_back(
      add_tensor(value, Role::computed, static_cast<NodeIndex>(graph_.nodes.size())));
  graph_.nodes.push_back(std::move(node));
  return value;
}

void Tape::escape(const Tensor& tensor, const char* how) {
  note_escape(tensor, how);
  const ValueIndex index = find_differentiable(tensor.id());
  if (index != kNoIndex && options_.inspectable && !spent_) {
    recording_->escapes.push_back({index, how, host::current_position()});
  }
}

ValueIndex Tape::find_differentiable(ValueId id) const {
  const ValueIndex index = index_.find(id);
  return index != kNoIndex && graph_.values[index].differentiable() ? index : kNoIndex;
}

ValueIndex Tape::add_value(ValueId id, const Tensor& like, Role role, NodeIndex producer) {
  const auto index = static_cast<ValueIndex>(graph_.values.size());
  saved_.emplace_back();
  graph_.values.push_back({id, like.type(), &like.device(), role, producer});
  index_.set(id, index);
  return index;
}

ValueIndex Tape::add_tensor(const Tensor& tensor, Role role, NodeIndex producer) {
  const ValueIndex index = add_value(tensor.id(), tensor, role, producer);
  if (!options_.inspectable) return index;
  recording_->keep_value(index, tensor);
  if (role == Role::constant) {
    // Scopes and values draw their ids from one counter, so an id tells which came first.
    const Scope* scope = current_scope().get();
    while (scope && scope->id > tensor.id()) scope = scope->parent.get();
    if (scope) graph_.values[index].scope = scope->id;
  }
  return index;
}

Node Tape::make_node(const Op& op, Device& device) const {
  Node node{.op = &op, .device = &device};
  if (!options_.inspectable) return node;
  node.position = host::current_position();
  node.scope = current_scope();
  if (context.differentiating != kNoValue) {
    node.phase = Phase::backward;
    const ValueIndex result = index_.find(context.differentiating);
    if (result != kNoIndex) node.forward = graph_.values[result].producer;
  }
  return node;
}

void Tape::save_for_rules(const Node& node, TensorSpan inputs, TensorSpan outputs) {
  const Rule* previous = nullptr;
  for (size_t operand = 0; operand < inputs.size(); ++operand) {
    const Rule* rule = node.op->derivative.rule(operand);
    if (!rule || rule == previous || !graph_.values[node.inputs[operand]].differentiable())
      continue;
    previous = rule;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (rule->reads_input(i)) saved_[node.inputs[i]] = inputs[i];
    }
    for (size_t i = 0; i < outputs.size() && rule->reads_outputs(); ++i) {
      saved_[node.outputs[i]] = outputs[i];
    }
  }
}

}  // namespace wb
