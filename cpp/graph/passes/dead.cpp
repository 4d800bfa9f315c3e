// Removes the nodes that no result depends on, and assignments that are overwritten unread.
#include <unordered_set>

#include "graph/passes.h"

namespace wb {

void remove_dead_nodes(Trace& trace) {
  std::vector<bool> is_needed(trace.slots.size());
  for (ValueIndex output : trace.outputs) is_needed[output] = true;
  std::unordered_set<ValueIndex> overwritten;
  const auto must_stay = [&](const Node& node) {
    if (node.op == &assign_op) return overwritten.insert(node.inputs[0]).second;
    return trace.is_pinned(node) ||
           std::ranges::any_of(node.outputs, [&](ValueIndex value) { return is_needed[value]; });
  };

  std::vector<Node> alive;
  for (auto node = trace.graph.nodes.rbegin(); node != trace.graph.nodes.rend(); ++node) {
    if (!must_stay(*node)) continue;
    if (node->op == &read_op) overwritten.erase(node->inputs[0]);
    if (node->op->definition) overwritten.clear();
    for (ValueIndex input : node->inputs) is_needed[input] = true;
    alive.push_back(std::move(*node));
  }
  std::ranges::reverse(alive);
  trace.set_nodes(std::move(alive));
  for (size_t value = 0; value < trace.slots.size(); ++value) {
    if (!is_needed[value]) trace.slots[value].held = {};
  }
}

}  // namespace wb
