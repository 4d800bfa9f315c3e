// A trace as a file holds it: a recording of its nodes, followed by the parts of the fused ones.
// What comes back can be looked at and never runs. Every index is checked, since the file may be
// damaged.
#include <pybind11/stl.h>

#include "python/tracing/stages.h"

namespace wb::python {
namespace {

using Indices = std::vector<int64_t>;
using PartCounts = std::vector<std::pair<int64_t, int64_t>>;  // By fused node.
using Plan = std::vector<std::pair<Indices, bool>>;

std::tuple<std::shared_ptr<Recording>, PartCounts, Plan> stored(const Trace& trace) {
  Graph graph = trace.graph;
  PartCounts counts;
  for (size_t index = 0; index < trace.graph.nodes.size(); ++index) {
    const Fusion* fusion = fusion_of(trace.graph.nodes[index]);
    if (!fusion) continue;
    counts.emplace_back(index, fusion->nodes.size());
    for (const Node& part : fusion->nodes) graph.nodes.emplace_back(part).forward = kNoIndex;
  }
  Plan plan;
  for (const auto& [releases, may_overwrite] : trace.plan) {
    plan.emplace_back(Indices(releases.begin(), releases.end()), may_overwrite);
  }
  return {recording_of(trace, std::move(graph)), counts, plan};
}

void take_back_parts(std::vector<Node>& nodes, const PartCounts& counts) {
  for (auto entry = counts.rbegin(); entry != counts.rend(); ++entry) {
    const auto [index, count] = *entry;
    if (count < 1 || index < 0 || index >= std::ssize(nodes) - count) {
      fail(ErrorKind::index, "node ", index, " cannot have ", count, " parts");
    }
    const auto fusion = std::make_shared<Fusion>();
    fusion->nodes.assign(nodes.end() - count, nodes.end());
    nodes.resize(nodes.size() - count);
    const auto has_result = [](const Node& node) { return !node.outputs.empty(); };
    if (!has_result(nodes[index]) || !std::ranges::all_of(fusion->nodes, has_result)) {
      fail(ErrorKind::value, "the fused node ", index, " lacks a result");
    }
    nodes[index].attrs = {std::shared_ptr<const Routine>(fusion)};
  }
}

Trace restored(const Recording& recording, const Indices& inputs, const Indices& outputs,
               const PartCounts& counts, const Plan& plan) {
  const auto checked = [&](int64_t value) { return checked_value(recording, value); };
  Trace trace;
  trace.graph = recording.graph;
  trace.inputs = mapped<std::vector<ValueIndex>>(inputs, checked);
  trace.outputs = mapped<std::vector<ValueIndex>>(outputs, checked);
  for (ValueIndex value = 0; value < std::ssize(trace.graph.values); ++value) {
    trace.slots.push_back({.held = recording.kept(Part::value, value)});
    trace.graph.values[value].producer = kNoIndex;
  }
  auto& nodes = trace.graph.nodes;
  take_back_parts(nodes, counts);
  for (NodeIndex index = 0; index < std::ssize(nodes); ++index) {
    for (ValueIndex output : nodes[index].outputs) trace.graph.values[output].producer = index;
  }
  if (!plan.empty() && plan.size() != nodes.size()) {
    fail(ErrorKind::value, "its plan has ", plan.size(), " steps for ", nodes.size(), " nodes");
  }
  for (const auto& [releases, may_overwrite] : plan) {
    trace.plan.push_back({mapped<SmallVector<ValueIndex, 2>>(releases, checked), may_overwrite});
  }
  return trace;
}

}  // namespace

void bind_stored_traces(py::module_& module) {
  module.def("stored_trace", stored);
  module.def("restored_trace", restored);
}

}  // namespace wb::python
