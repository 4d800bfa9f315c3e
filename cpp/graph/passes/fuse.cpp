// Fusion: connected elementwise nodes of one shape become one node, with a reduction along the
// last axes if one follows.
//
// A group grows until a node outside it needs one of its results, and is emitted just before that
// node. So nothing outside ever lies between two members, and no cycle can arise.
#include <map>

#include "graph/passes.h"
#include "ops/ops.h"

namespace wb {
namespace {

class Fuser {
 public:
  explicit Fuser(Trace& trace)
      : trace_(trace),
        nodes_(trace.graph.nodes),
        readers_(trace.slots.size()),
        group_of_(trace.slots.size(), kNoIndex) {
    for (const Node& node : nodes_) {
      for (ValueIndex input : node.inputs) ++readers_[input];
    }
    for (ValueIndex output : trace.outputs) ++readers_[output];
  }

  void run() {
    for (NodeIndex index = 0; index < std::ssize(nodes_); ++index) visit(index);
    flush_assignments();
    while (!groups_.empty()) close(groups_.begin()->first);
    trace_.set_nodes(std::move(emitted_));
  }

 private:
  using Values = std::vector<ValueIndex>;
  using Members = std::vector<NodeIndex>;  // In the order they ran.

  void visit(NodeIndex index) {
    const Node& node = nodes_[index];
    if (is_elementwise(node)) return join(index);
    if (reduced_length(node) > 0) {
      const NodeIndex group = group_of_[node.inputs[0]];
      groups_[group].push_back(index);
      return close(group);
    }
    // An optimiser assigns between its steps, which would each end a group. The random counter is
    // not held back, lest another thread draw the same numbers meanwhile.
    const bool is_assignment = node.op == &assign_op;
    if (is_assignment && is_inexact(trace_.type(node.inputs[0]).dtype)) {
      return assignments_[node.inputs[0]].push_back(index);
    }
    if (node.op->definition) flush_assignments();
    if (node.op == &read_op) flush_assignments_to(node.inputs[0]);
    emit(index);
  }

  bool suits_device(const Node& node) const {
    // A CPU has no loops over 16-bit floats.
    const auto is_narrow = [&](ValueIndex value) {
      return node.device->kind == Device::Kind::host && is_half(trace_.type(value).dtype);
    };
    if (node.op->kernel || node.op->compose || node.inputs.empty() || node.outputs.size() != 1 ||
        node.op == &read_op || trace_.is_pinned(node) || is_narrow(node.outputs[0]) ||
        std::ranges::any_of(node.inputs, is_narrow)) {
      return false;
    }
    return trace_.type(node.outputs[0]).shape.count() > 0 &&
           node.device->can_chain(*node.op, trace_.type(node.inputs.back()).dtype);
  }

  bool is_elementwise(const Node& node) const {
    return (node.attrs.empty() || node.op == &ops::astype) && suits_device(node);
  }

  // 0 unless the node reduces the last axes of an open group's result.
  int64_t reduced_length(const Node& node) const {
    if (node.attrs.size() != 2 || !suits_device(node)) return 0;
    const NodeIndex group = group_of_[node.inputs[0]];
    if (group == kNoIndex || nodes_[group].device != node.device) return 0;
    const Shape& shape = trace_.type(node.inputs[0]).shape;
    const AxisSet axes = node.attrs[0].axes(shape.rank());
    int64_t length = 1;
    for (int axis = shape.rank() - static_cast<int>(axes.count()); axis < shape.rank(); ++axis) {
      if (!axes[axis]) return 0;
      length *= shape[axis];
    }
    return length > 1 ? length : 0;
  }

  bool go_together(const Node& a, const Node& b) const {
    return a.device == b.device &&
           trace_.type(a.outputs[0]).shape == trace_.type(b.outputs[0]).shape &&
           trace_.slots[a.outputs[0]].is_number == trace_.slots[b.outputs[0]].is_number;
  }

  // A group is known by its latest member.
  void join(NodeIndex index) {
    Members members{index};
    for (ValueIndex input : nodes_[index].inputs) {
      const NodeIndex group = group_of_[input];
      if (group == kNoIndex || !groups_.contains(group)) continue;
      Members both;
      std::ranges::merge(groups_[group], members, std::back_inserter(both));
      if (go_together(nodes_[group], nodes_[index]) && both.size() <= Chain::kMaxSteps &&
          inputs_of(both).size() <= Chain::kMaxInputs) {
        members = std::move(both);
        groups_.erase(group);
      } else {
        close(group);
      }
    }
    for (NodeIndex member : members) group_of_[nodes_[member].outputs[0]] = index;
    groups_[index] = std::move(members);
  }

  Values inputs_of(const Members& members) const {
    Values inputs;
    for (NodeIndex member : members) {
      for (ValueIndex input : nodes_[member].inputs) {
        if (!std::ranges::binary_search(members, trace_.graph.values[input].producer) &&
            std::ranges::count(inputs, input) == 0) {
          inputs.push_back(input);
        }
      }
    }
    return inputs;
  }

  void close(NodeIndex group) {
    const Members members = std::move(groups_.extract(group).mapped());
    for (NodeIndex member : members) group_of_[nodes_[member].outputs[0]] = kNoIndex;
    Node node = members.size() == 1 ? nodes_[group] : fused(members);
    if (!node.outputs.empty()) emitted_.push_back(std::move(node));
  }

  Node fused(const Members& members) {
    const auto fusion = std::make_shared<Fusion>();
    Chain& chain = fusion->chain;
    Values values = inputs_of(members);
    Node whole = nodes_[members.back()];
    whole.op = &fused_op;
    whole.inputs = {values.begin(), values.end()};
    whole.outputs = {};
    chain.shape = trace_.type(nodes_[members[0]].outputs[0]).shape;
    for (ValueIndex input : values) chain.inputs.push_back(trace_.type(input));

    std::vector<int> readers_inside(values.size() + members.size());
    for (NodeIndex member : members) {
      const Node& node = fusion->nodes.emplace_back(nodes_[member]);
      const auto& [dtype, shape] = trace_.type(node.outputs[0]);
      Chain::Step step{node.op, {}, dtype};
      for (ValueIndex input : node.inputs) {
        step.operands.push_back(std::ranges::find(values, input) - values.begin());
        ++readers_inside[step.operands.back()];
      }
      if (node.attrs.size() == 2) {
        chain.reduction = {node.op, step.operands[0], chain.shape.count() / shape.count(), shape};
      } else {
        chain.steps.push_back(std::move(step));
        values.push_back(node.outputs[0]);
      }
    }
    for (int i = static_cast<int>(chain.inputs.size()); i < std::ssize(values); ++i) {
      if (readers_[values[i]] == readers_inside[i]) continue;
      chain.results.push_back(i);
      whole.outputs.push_back(values[i]);
    }
    if (chain.reduction) whole.outputs.push_back(fusion->nodes.back().outputs[0]);
    for (ValueIndex output : whole.outputs) {
      fusion->results.push_back({trace_.type(output), whole.device});
    }
    whole.attrs = {std::shared_ptr<const Routine>(fusion)};
    return whole;
  }

  void emit(NodeIndex index) {
    for (ValueIndex input : nodes_[index].inputs) {
      if (group_of_[input] != kNoIndex) close(group_of_[input]);
    }
    emitted_.push_back(nodes_[index]);
  }

  void flush_assignments_to(ValueIndex variable) {
    if (const auto entry = assignments_.extract(variable)) {
      for (NodeIndex index : entry.mapped()) emit(index);
    }
  }

  void flush_assignments() {
    while (!assignments_.empty()) flush_assignments_to(assignments_.begin()->first);
  }

  Trace& trace_;
  const std::vector<Node>& nodes_;
  std::vector<int> readers_;
  std::vector<NodeIndex> group_of_;  // By value, while its group is open.
  std::map<NodeIndex, Members> groups_;
  std::map<ValueIndex, std::vector<NodeIndex>> assignments_;  // Held back, by variable.
  std::vector<Node> emitted_;
};

}  // namespace

void fuse(Trace& trace) { Fuser(trace).run(); }

const Op& fused_op = *new Op{
    .name = "fused",
    .home = Home::internal,
    .doc = "Several elementwise ops, and perhaps a reduction, in one pass over memory.",
    .formula = "fₙ(… f₁(inputs))",
    .operands = {{"inputs", Operand::Role::as_given, true}},
    .attributes = {{"chain", Attribute::Kind::object}},
    .returns_tuple = true,
    .infer = routine_types,
    .kernel = routine_kernel,
};

}  // namespace wb
