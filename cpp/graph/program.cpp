#include "graph/program.h"

#include "graph/frame.h"
#include "graph/passes.h"
#include "graph/replay.h"

namespace wb {
namespace {

Trace planned(Trace trace) {
  plan_buffers(trace);
  return trace;
}

bool is_on_host(const Trace& trace) {
  const auto is_there = [](const auto& item) { return item.device == &cpu::host_device(); };
  return std::ranges::all_of(trace.graph.values, is_there) &&
         std::ranges::all_of(trace.graph.nodes, is_there);
}

}  // namespace

Program::Program(Trace traced, Trace optimized)
    : traced(planned(std::move(traced))),
      optimized(std::move(optimized)),
      is_on_host_(is_on_host(this->optimized)) {}

Tensors Program::run(TensorSpan inputs) const {
  if (context.top) return replay(traced, inputs);
  const bool is_direct = is_on_host_ && !placement.asynchronous;
  Frame frame(optimized, inputs);
  const auto& nodes = optimized.graph.nodes;
  NodeIndex index = 0;
  try {
    for (; index < std::ssize(nodes); ++index) {
      const Node& node = nodes[index];
      if (index % 64 == 63) host::poll();
      if (is_direct) {
        frame.execute_node(node, !optimized.plan.empty() && optimized.plan[index].may_overwrite);
      } else {
        const Override at_line(host::pinned_position, &node.position);
        frame.dispatch_node(node, node.attrs);
      }
      frame.release(index);
    }
  } catch (Error& error) {
    error.add_note(joined("traced at ", host::describe(nodes[index].position)));
    throw;
  }
  // Passes may have made two results one, or one an argument, yet each needs its own identity.
  Tensors outputs = frame.outputs();
  for (Tensor& output : outputs) output = snapshot(output);
  return outputs;
}

}  // namespace wb
