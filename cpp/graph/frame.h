// The values of one call of a trace, and how a node runs on any device and under any handler.
#pragma once

#include "graph/trace.h"

namespace wb {

class Frame {
 public:
  Frame(const Trace& trace, TensorSpan inputs);

  const Tensor& at(ValueIndex value) const {
    return values_[value] ? values_[value] : trace_.slots[value].held;
  }

  // Through `dispatch`, with `attrs` in place of the node's own.
  void dispatch_node(const Node& node, AttrSpan attrs);
  // Straight to the kernel. The node is on cpu:0, and no handler or queue is in use.
  void execute_node(const Node& node, bool may_overwrite);

  void release(NodeIndex after) {
    if (trace_.plan.empty()) return;
    for (ValueIndex value : trace_.plan[after].releases) values_[value] = {};
  }

  Tensors outputs() const;

 private:
  // Does the node's work and returns true if it reads or assigns a variable.
  bool access_variable(const Node& node);
  void store(const Node& node, Tensors&& results);
  Tensor marked(Tensor x, ValueIndex value) const;

  const Trace& trace_;
  std::vector<Tensor> values_;
};

}  // namespace wb
