#include "graph/trace.h"

namespace wb {

bool Trace::are_alike(ValueIndex a, ValueIndex b) const {
  return type(a) == type(b) && &device(a) == &device(b) &&
         (!several_devices || slots[a].is_number == slots[b].is_number);
}

bool Trace::is_pinned(const Node& node) const {
  const Routine* routine = routine_of(node.attrs);
  // A registered op runs the user's Python, which may do anything.
  return node.op == &assign_op || node.op->definition || (routine && routine->has_effects) ||
         std::ranges::any_of(node.outputs, [&](ValueIndex value) { return slots[value].is_kept; });
}

bool Trace::variables_fit() const {
  return std::ranges::all_of(variables, [&](ValueIndex value) {
    return &slots[value].variable->peek().device() == &device(value);
  });
}

void Trace::set_nodes(std::vector<Node> nodes) {
  // A backward node finds its forward node again through that one's first result.
  std::vector<ValueIndex> first_result(graph.nodes.size(), kNoIndex);
  for (auto value = static_cast<ValueIndex>(slots.size()); value-- > 0;) {
    const NodeIndex producer = std::exchange(graph.values[value].producer, kNoIndex);
    if (producer != kNoIndex) first_result[producer] = value;
  }
  graph.nodes = std::move(nodes);
  for (NodeIndex index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    for (ValueIndex output : node.outputs) graph.values[output].producer = index;
    const ValueIndex result = node.forward == kNoIndex ? kNoIndex : first_result[node.forward];
    node.forward = result == kNoIndex ? kNoIndex : graph.values[result].producer;
  }
  plan.clear();
  news.clear();
}

const Op& assign_op = *new Op{
    .name = "assign",
    .home = Home::internal,
    .doc = "Gives a variable a new value.",
    .formula = "variable ← value",
    .operands = {{"variable"}, {"value"}},
};

Types routine_types(const Call& call) {
  return mapped<Types>(routine_of(call.attrs)->results, &Routine::Result::type);
}

Tensors routine_kernel(const Call& call, const Types&) {
  return routine_of(call.attrs)->run(call.inputs);
}

const Routine* routine_of(AttrSpan attrs) {
  using Held = std::shared_ptr<const Routine>;
  const Held* held = attrs.empty() ? nullptr : std::get_if<Held>(&attrs[0].variant());
  return held ? held->get() : nullptr;
}

}  // namespace wb
