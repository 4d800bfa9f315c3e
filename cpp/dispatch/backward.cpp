#include "dispatch/backward.h"

#include "dispatch/apply.h"
#include "dispatch/differentiator.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"

namespace wb {
namespace {

void add_to(Tensor& sum, Tensor term) {
  sum ? update(sum, ops::add, {&term, 1}) : void(sum = std::move(term));
}

}  // namespace

void GradientSum::add(Tensor term) {
  if (run_ && ++terms_ >= (is_half(run_.dtype()) ? 1 : kLongestRun)) {
    const Override follow(placement.device, nullptr);
    const Tensor wide = ops::projected(run_, promote(run_.dtype(), DType::float64));
    run_ = {}, terms_ = 0;
    add_to(earlier_, wide);
  }
  add_to(run_, std::move(term));
}

const Tensor& GradientSum::total() {
  if (earlier_) run_ = ops::projected(ops::add(std::exchange(earlier_, {}), run_), run_.dtype());
  return run_;
}

BackwardPass::BackwardPass(const Graph& graph, NodeIndex node_count,
                           std::vector<ValueIndex> sources, std::vector<Tensor>& saved)
    : graph_(graph),
      node_count_(node_count),
      sources_(std::move(sources)),
      saved_(saved),
      need_(graph.values.size(), Need::none),
      gradients_(graph.values.size()) {
  for (ValueIndex source : sources_) {
    if (source != kNoIndex) need_[source] = Need::as_result;
  }
  mark_paths_from_sources();
}

std::vector<Tensor> BackwardPass::run() {
  constexpr int kNodesPerPoll = 16;
  for (NodeIndex index = node_count_ - 1; index >= 0; --index) {
    if (index % kNodesPerPoll == 0) host::poll();
    try {
      step(index);
    } catch (MissingRule& error) {
      const host::SourcePosition position = graph_.nodes[index].position;
      if (position.code) error.add_note(joined("called at ", host::describe(position)));
      throw;
    }
  }
  std::vector<Tensor> results;
  for (ValueIndex source : sources_) {
    const Override there(placement.device,
                         source == kNoIndex ? nullptr : graph_.values[source].device);
    const Tensor gradient = source == kNoIndex ? Tensor() : gradients_[source].total();
    if (gradient && graph_.values[source].producer == kNoIndex) on_gradient(source, gradient);
    // Two sources can get the same value, yet each result needs an identity of its own.
    results.push_back(gradient ? ops::identity(gradient) : gradient);
  }
  return results;
}

Tensor BackwardPass::beside(ValueIndex value, Tensor gradient) const {
  Device& device = *graph_.values[value].device;
  // A number on a parallel device would be counted once, and not once for each replica.
  const bool may_stay = is_unplaced(gradient) && device.kind != Device::Kind::parallel;
  if (&gradient.device() == &device || may_stay) return gradient;
  return transfer(gradient, device, Transfer::Reason::gradient);
}

// Only values that depend on a source need a gradient.
void BackwardPass::mark_paths_from_sources() {
  for (const Node& node : graph_.nodes) {
    bool needed = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) needed |= flows_to(*node.op, node.inputs, i);
    if (!needed) continue;
    for (ValueIndex output : node.outputs) {
      if (need_[output] == Need::none && graph_.values[output].differentiable()) {
        need_[output] = Need::on_the_way;
      }
    }
  }
}

void BackwardPass::step(NodeIndex index) {
  // Copied, here and below, because the graph grows if its tape records its own rules.
  const Indices outputs = graph_.nodes[index].outputs;
  const Override there(placement.device, graph_.nodes[index].device);
  Tensors seeds;
  for (ValueIndex output : outputs) {
    if (seeds.emplace_back(gradients_[output].total())) on_gradient(output, seeds.back());
    if (need_[output] != Need::as_result) gradients_[output] = {};
  }
  if (std::ranges::any_of(seeds, &Tensor::operator bool)) pull_back(index, outputs, seeds);
  on_node_done(index);
}

BackwardPass::Operands BackwardPass::look_up(const Indices& indices) const {
  Operands operands;
  for (ValueIndex index : indices) {
    operands.saved.emplace_back(saved_[index]);
    operands.types.emplace_back(graph_.values[index].type);
  }
  return operands;
}

void BackwardPass::pull_back(NodeIndex index, const Indices& output_indices, TensorSpan seeds) {
  const Op& op = *graph_.nodes[index].op;
  const Indices targets = graph_.nodes[index].inputs;
  const std::vector<Attr> attrs = graph_.nodes[index].attrs;
  const Operands inputs = look_up(targets), outputs = look_up(output_indices);
  const Override phase(context.differentiating, graph_.values[output_indices[0]].id);
  Pullback pullback(
      {op, 0, attrs, inputs.types, outputs.types, inputs.saved, outputs.saved, seeds});
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!flows_to(op, targets, i)) continue;
    if (Tensor gradient = term(index, i, pullback)) {
      add(targets[i], beside(targets[i], std::move(gradient)));
    }
  }
}

}  // namespace wb
