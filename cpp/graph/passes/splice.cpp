// Applies the edits of a user's pass. They only add nodes and redirect readers, so whatever must
// survive a pass does.
#include <unordered_map>

#include "graph/passes.h"

namespace wb {
namespace {

std::string described(const Trace& trace, ValueIndex value) {
  const auto& [dtype, shape] = trace.type(value);
  return joined(dtype, " ", shape, " on ", trace.device(value).name());
}

void check(const Trace& trace, const Edit& edit) {
  const auto producer = [&](ValueIndex value) { return trace.graph.values.at(value).producer; };
  const auto refuse = [&](const auto&... why) {
    fail(ErrorKind::value, "value ", edit.value, " cannot be replaced: ", why...);
  };
  const Trace& patch = *edit.patch;
  if (producer(edit.value) == kNoIndex) refuse("it is not the result of a node");
  if (trace.slots[edit.value].is_kept) refuse("it was marked with wb.keep");
  if (!patch.variables.empty()) refuse("its replacement uses a variable or draws random numbers");
  if (patch.type(patch.outputs[0]) != trace.type(edit.value) ||
      &patch.device(patch.outputs[0]) != &trace.device(edit.value)) {
    refuse("it is ", described(trace, edit.value), ", but its replacement is ",
           described(patch, patch.outputs[0]));
  }
  for (ValueIndex argument : edit.arguments) {
    const bool is_given =
        trace.slots.at(argument).held || std::ranges::count(trace.inputs, argument);
    if (!is_given &&
        (producer(argument) == kNoIndex || producer(argument) > producer(edit.value))) {
      refuse("value ", argument, " is not there by then");
    }
  }
}

void insert(Trace& trace, Rewriter& rewriter, const Edit& edit, const Node& origin) {
  const Trace& patch = *edit.patch;
  std::vector<ValueIndex> placed(patch.slots.size(), kNoIndex);
  for (size_t i = 0; i < edit.arguments.size(); ++i) {
    placed[patch.inputs[i]] = rewriter.current(edit.arguments[i]);
  }
  for (size_t value = 0; value < placed.size(); ++value) {
    if (placed[value] != kNoIndex) continue;
    placed[value] = trace.add_value(patch.graph.values[value], patch.slots[value]);
    trace.graph.values.back().producer = kNoIndex;
  }
  for (const Node& added : patch.graph.nodes) {
    Node node = origin;  // For its line, its scope and its phase.
    node.op = added.op, node.attrs = added.attrs, node.device = added.device;
    node.inputs = {}, node.outputs = {};
    for (ValueIndex input : added.inputs) node.inputs.push_back(placed[input]);
    for (ValueIndex output : added.outputs) node.outputs.push_back(placed[output]);
    rewriter.emit(std::move(node));
  }
  rewriter.replace(edit.value, placed[patch.outputs[0]]);
}

}  // namespace

void splice(Trace& trace, std::span<const Edit> edits) {
  std::unordered_map<ValueIndex, const Edit*> by_value;
  for (const Edit& edit : edits) {
    check(trace, edit);
    if (!by_value.emplace(edit.value, &edit).second) {
      fail(ErrorKind::value, "value ", edit.value, " is replaced twice");
    }
  }
  Rewriter rewriter(trace);
  rewriter.walk([&](Node& node) {
    rewriter.emit(Node(node));
    for (ValueIndex output : node.outputs) {
      if (by_value.contains(output)) insert(trace, rewriter, *by_value[output], node);
    }
  });
}

}  // namespace wb
