#include "graph/closure.h"

#include <unordered_map>
#include <unordered_set>

#include "ops/ops.h"

namespace wb {
namespace {

// Any other constant can have no gradient, and is better left for the body's passes to fold.
bool must_be_passed(const Tensor& x) {
  return x && (x.payload().symbolic || (is_inexact(x.dtype()) && !is_unplaced(x)));
}

ValueIndex add_input(Trace& body, const Tensor& like) {
  return body.inputs.emplace_back(
      body.add_value({like.id(), like.type(), &like.device(), ValueInfo::Role::watched},
                     {.is_number = is_unplaced(like)}));
}

// A variable's gradient is the sum over its reads, whatever was assigned between them.
const Op& reassigned_op = *new Op{
    .name = "reassigned",
    .home = Home::internal,
    .doc = "A variable's new value, whose gradient goes to the variable and not to that value.",
    .formula = "after",
    .operands = {{"before", Operand::Role::as_given}, {"after", Operand::Role::as_given}},
    .infer = ops::same_type_rule,
    .derivative = ops::elementwise(ops::pass_through, nullptr),
    .kernel = [](const Call& call, const Types&) { return only(call.inputs[1].alias()); },
};

}  // namespace

Closure::Closure(std::span<Trace* const> bodies) {
  std::unordered_set<ValueId> seen;
  const auto note = [&](const Trace::Slot& slot) {
    if (slot.variable && seen.insert(slot.variable->id).second) variables_.push_back(slot.variable);
    if (must_be_passed(slot.held) && seen.insert(slot.held.id()).second) {
      tensors_.push_back(slot.held);
    }
  };
  for (const Trace* body : bodies) {
    for (const Node& node : body->graph.nodes) {
      if (node.op == &assign_op) note(body->slots[node.inputs[0]]);
    }
  }
  assigned_ = variables_.size();
  for (const Trace* body : bodies) std::ranges::for_each(body->slots, note);
  for (Trace* body : bodies) {
    lift_variables(*body);
    lift_tensors(*body);
  }
}

void Closure::lift_variables(Trace& body) const {
  std::unordered_map<const Variable*, ValueIndex> current;
  for (const auto& variable : variables_) {
    const ValueIndex input = current[variable.get()] = add_input(body, variable->peek());
    body.graph.values[input].name = variable->name;
  }
  for (NodeIndex index = 0; index < std::ssize(body.graph.nodes); ++index) {
    Node& node = body.graph.nodes[index];
    if (node.op != &read_op && node.op != &assign_op) continue;
    ValueIndex& value = current[body.slots[node.inputs[0]].variable.get()];
    if (node.op == &read_op) {
      node.op = &ops::identity;
      node.inputs = {value};
    } else {
      node.op = &reassigned_op;
      node.inputs = {value, node.inputs[1]};
      value = body.add_value(
          {fresh_id(), body.type(value), &body.device(value), ValueInfo::Role::computed, index},
          {.is_number = body.slots[value].is_number});
      node.outputs = {value};
    }
  }
  for (size_t i = 0; i < assigned_; ++i) body.outputs.push_back(current[variables_[i].get()]);
  for (ValueIndex variable : std::exchange(body.variables, {})) body.slots[variable] = {};
}

void Closure::lift_tensors(Trace& body) const {
  std::unordered_map<ValueId, ValueIndex> own;
  for (ValueIndex value = 0; value < std::ssize(body.slots); ++value) {
    Tensor& held = body.slots[value].held;
    if (!must_be_passed(held)) continue;
    own[std::exchange(held, {}).id()] = value;
    body.graph.values[value].role = ValueInfo::Role::watched;
  }
  for (const Tensor& x : tensors_) {
    own.contains(x.id()) ? body.inputs.push_back(own[x.id()]) : void(add_input(body, x));
  }
}

Tensors Closure::inputs(TensorSpan operands) const {
  Tensors all(operands.begin(), operands.end());
  for (const auto& variable : variables_) all.push_back(variable->read());
  all.append(tensors_.begin(), tensors_.end());
  return all;
}

Tensors Closure::finish(Tensors results) const {
  const size_t own = results.size() - assigned_;
  for (size_t i = 0; i < assigned_; ++i) variables_[i]->assign(results[own + i]);
  return {results.begin(), results.begin() + own};
}

}  // namespace wb
