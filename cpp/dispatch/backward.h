// A backward pass over a graph. Rules apply ordinary ops, so a tape that is open records this too.
#pragma once

#include "core/graph.h"
#include "dispatch/pullback.h"

namespace wb {

// Calls `visit(value, is_output, position)` for each value that the node's rules will read.
template <class Visit>
void for_each_saved(const Graph& graph, const Node& node, const Visit& visit) {
  const Rule* previous = nullptr;
  for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
    const Rule* rule = node.op->derivative.rule(operand);
    if (!rule || rule == previous || !graph.values[node.inputs[operand]].differentiable()) continue;
    previous = rule;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (rule->reads_input(i)) visit(node.inputs[i], false, i);
    }
    for (size_t i = 0; i < node.outputs.size() && rule->reads_outputs(); ++i) {
      visit(node.outputs[i], true, i);
    }
  }
}

// The gradients that reach one value. Runs of them are added in their own dtype and then emptied
// into a wider total, so a weight that is used a million times does not drift.
class GradientSum {
 public:
  void add(Tensor term);
  // Null if nothing was added.
  const Tensor& total();

 private:
  static constexpr int kLongestRun = 32;

  Tensor run_, earlier_;
  int terms_ = 0;
};

class BackwardPass {
 public:
  // Over the first `node_count` nodes. `saved` has, by value, what their rules read. A source may
  // be kNoIndex.
  BackwardPass(const Graph& graph, NodeIndex node_count, std::vector<ValueIndex> sources,
               std::vector<Tensor>& saved);
  virtual ~BackwardPass() = default;

  void add(ValueIndex value, Tensor term) { gradients_[value].add(std::move(term)); }
  // The gradient of each source, or null where there is no path.
  std::vector<Tensor> run();

 protected:
  enum class Need : uint8_t { none, on_the_way, as_result };

  // Once it has all its terms.
  virtual void on_gradient(ValueIndex value, const Tensor& gradient) = 0;
  // Every user of its outputs is a later node, and so has had its turn.
  virtual void on_node_done(NodeIndex node) = 0;
  virtual Tensor term(NodeIndex node, size_t operand, Pullback& pullback) = 0;

  // On the value's device.
  Tensor beside(ValueIndex value, Tensor gradient) const;

  const Graph& graph_;
  const NodeIndex node_count_;
  const std::vector<ValueIndex> sources_;
  std::vector<Tensor>& saved_;
  std::vector<Need> need_;

 private:
  using Indices = SmallVector<ValueIndex, 2>;
  struct Operands {
    Tensors saved;
    SmallVector<TensorType, 2> types;
  };

  bool flows_to(const Op& op, const Indices& inputs, size_t operand) const {
    return need_[inputs[operand]] != Need::none && op.derivative.rule(operand);
  }
  void mark_paths_from_sources();
  void step(NodeIndex index);
  Operands look_up(const Indices& indices) const;
  void pull_back(NodeIndex index, const Indices& outputs, TensorSpan seeds);

  std::vector<GradientSum> gradients_;
};

}  // namespace wb
