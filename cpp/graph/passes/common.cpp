// Common subexpressions: a node that repeats an earlier one gives way to it.
#include <unordered_map>

#include "core/storage.h"
#include "graph/fingerprint.h"
#include "graph/passes.h"

namespace wb {
namespace {

// Each `2.0` in the source is a constant of its own.
void merge_scalars(const Trace& trace, Rewriter& rewriter) {
  std::unordered_map<std::string, ValueIndex> seen;
  for (ValueIndex value = 0; value < std::ssize(trace.slots); ++value) {
    const Tensor* x = fixed_elements(trace, value);
    if (!x || x->rank() > 0 || x->device().kind != Device::Kind::host) continue;
    Fingerprint key;
    key.add(x->dtype()), key.add(&x->device()), key.add(trace.slots[value].is_number);
    key.bytes.append(host_data<char>(*x), itemsize(x->dtype()));
    rewriter.replace(value, seen.try_emplace(std::move(key.bytes), value).first->second);
  }
}

}  // namespace

void merge_common_subexpressions(Trace& trace) {
  Rewriter rewriter(trace);
  merge_scalars(trace, rewriter);
  std::unordered_map<std::string, SmallVector<ValueIndex, 2>> seen(trace.graph.nodes.size());
  rewriter.walk([&](Node& node) {
    if (trace.is_pinned(node) || node.op == &read_op || node.outputs.empty()) {
      return rewriter.emit(std::move(node));
    }
    Fingerprint key;
    key.add(node.op), key.add(node.device), key.add(node.inputs), key.add(node.attrs);
    key.add(trace.slots[node.outputs[0]].is_number);
    const auto [entry, is_new] = seen.try_emplace(std::move(key.bytes), node.outputs);
    if (is_new) return rewriter.emit(std::move(node));
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      rewriter.replace(node.outputs[i], entry->second[i]);
    }
  });
}

}  // namespace wb
