// Passes over a trace, each in a file of passes/ and each linear in the number of nodes.
//
// None changes what an op computes, but dropping a copy can change the order in which a later sum
// adds. Inputs, outputs and pinned nodes survive them all.
#pragma once

#include <numeric>

#include "devices/chain.h"
#include "graph/trace.h"

namespace wb {

void fold_constants(Trace& trace);
void merge_common_subexpressions(Trace& trace);
void simplify(Trace& trace);
void remove_dead_nodes(Trace& trace);
void fuse(Trace& trace);
void plan_buffers(Trace& trace);

// What a fused node holds.
struct Fusion final : Routine {
  Tensors run(TensorSpan inputs) const override {
    return results[0].device->execute_chain(chain, inputs);
  }

  Chain chain;
  std::vector<Node> nodes;  // Those that it took the place of.
};

extern const Op& fused_op;

// Builds a trace's next list of nodes, in one walk over the present one.
class Rewriter {
 public:
  explicit Rewriter(Trace& trace) : trace_(trace), stand_in_(trace.slots.size()) {
    std::iota(stand_in_.begin(), stand_in_.end(), 0);
    producers_.assign(trace.slots.size(), kNoIndex);
    nodes_.reserve(trace.graph.nodes.size());
  }

  // Calls `visit(node)` on each node, with its inputs already replaced. What it does not `emit`
  // is dropped.
  void walk(const auto& visit) {
    for (Node& node : trace_.graph.nodes) {
      for (ValueIndex& input : node.inputs) input = current(input);
      visit(node);
    }
    for (ValueIndex& output : trace_.outputs) output = current(output);
    trace_.set_nodes(std::move(nodes_));
  }

  void emit(Node&& node) {
    const auto index = static_cast<NodeIndex>(nodes_.size());
    producers_.resize(trace_.slots.size(), kNoIndex);
    for (ValueIndex output : node.outputs) producers_[output] = index;
    nodes_.push_back(std::move(node));
  }

  // From now on, whatever reads `value` reads `other`.
  void replace(ValueIndex value, ValueIndex other) { stand_in_[value] = other; }
  ValueIndex current(ValueIndex value) const { return stand_in_[value]; }

  // Null unless an emitted node made it.
  const Node* producer(ValueIndex value) const {
    return producers_[value] == kNoIndex ? nullptr : &nodes_[producers_[value]];
  }

 private:
  Trace& trace_;
  std::vector<ValueIndex> stand_in_;
  std::vector<NodeIndex> producers_;
  std::vector<Node> nodes_;
};

// The elements of a constant, unless another library can change them or they are not there yet.
inline const Tensor* fixed_elements(const Trace& trace, ValueIndex value) {
  const Tensor& held = trace.slots[value].held;
  return held && !held.payload().exposed && !held.payload().stands_in() ? &held : nullptr;
}

// One change that a user's pass asks for: `value` gives way to what `patch` makes of `arguments`.
struct Edit {
  ValueIndex value;
  const Trace* patch;
  std::vector<ValueIndex> arguments;
};

// Refuses edits that would not leave a sound trace.
void splice(Trace& trace, std::span<const Edit> edits);

}  // namespace wb
