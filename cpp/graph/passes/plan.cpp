// Buffer planning: lets each value go after its last use, and marks the nodes that may write
// their result over an input which goes then.
#include "graph/passes.h"

namespace wb {

void plan_buffers(Trace& trace) {
  const auto& nodes = trace.graph.nodes;
  std::vector<NodeIndex> last_use(trace.slots.size(), kNoIndex);
  for (NodeIndex index = 0; index < std::ssize(nodes); ++index) {
    for (ValueIndex value : nodes[index].inputs) last_use[value] = index;
    for (ValueIndex value : nodes[index].outputs) last_use[value] = index;
  }
  for (const Trace::News& news : trace.news) {
    if (news.request) continue;
    NodeIndex& last = last_use[news.derivative];
    last = std::max({last, news.nodes_before - 1, nodes.empty() ? kNoIndex : 0});
  }
  for (ValueIndex output : trace.outputs) last_use[output] = kNoIndex;

  trace.plan.assign(nodes.size(), {});
  for (ValueIndex value = 0; value < std::ssize(trace.slots); ++value) {
    if (last_use[value] == kNoIndex || trace.graph.values[value].producer == kNoIndex) continue;
    const Node& node = nodes[last_use[value]];
    Trace::Step& step = trace.plan[last_use[value]];
    step.releases.push_back(value);
    step.may_overwrite |= !node.op->kernel && node.outputs.size() == 1 && !node.inputs.empty() &&
                          node.inputs[0] == value && trace.are_alike(value, node.outputs[0]);
  }
}

}  // namespace wb
