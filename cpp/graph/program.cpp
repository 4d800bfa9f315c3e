#include "graph/program.h"

#include "dispatch/differentiator.h"
#include "dispatch/transaction.h"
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

std::vector<Variable*> assigned_by(const Trace& trace) {
  std::vector<Variable*> found;
  for (const Node& node : trace.graph.nodes) {
    if (node.op == &assign_op) found.push_back(trace.slots[node.inputs[0]].variable.get());
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

// The optimised form passes no op through `dispatch`, where they would be told.
void tell_other_threads(const Trace& trace, TensorSpan inputs, TensorSpan outputs) {
  Tensors used(inputs.begin(), inputs.end());
  for (const Trace::Slot& slot : trace.slots) {
    if (slot.held || slot.variable) used.push_back(slot.held ? slot.held : slot.variable->read());
  }
  Differentiator::tell_elsewhere(nullptr, used, outputs);
}

}  // namespace

Program::Program(Trace traced, Trace optimized)
    : traced(planned(std::move(traced))),
      optimized(std::move(optimized)),
      assigned_(assigned_by(this->traced)),
      is_on_host_(is_on_host(this->optimized)) {}

Tensors Program::run(TensorSpan inputs) const {
  const auto work = [&] { return context.top ? replay(traced, inputs) : run_optimized(inputs); };
  if (assigned_.empty() || context.staging) return work();
  Transaction transaction(assigned_);
  Tensors outputs;
  try {
    outputs = work();
  } catch (const std::exception& error) {
    if (!host::can_strike_anywhere(error)) transaction.commit();
    throw;
  }
  transaction.commit();
  return outputs;
}

Tensors Program::run_optimized(TensorSpan inputs) const {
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
  if (Differentiator::any_elsewhere()) tell_other_threads(traced, inputs, outputs);
  return outputs;
}

}  // namespace wb
