#include "dispatch/recorder.h"

#include "dispatch/apply.h"
#include "dispatch/variable.h"

namespace wb {

Tensors Recorder::handle(const Call& call) {
  if (is_full()) return ++recording_->dropped_nodes, dispatch(call);
  Tensors outputs = run_and_add(call, Role::computed);
  // A rule's closure would hold its tensors outside the budget.
  if (call.op.derivative.attrs_are_saved && !outputs.empty()) graph_.nodes.back().attrs = {};
  return outputs;
}

Tensor Recorder::read(const Variable& variable) {
  Tensor value = variable.read();
  if (!is_full() && index_.find(value.id()) == kNoIndex) add_read(add_variable(variable), value);
  return value;
}

void Recorder::escape(const Tensor& tensor, const char* how) {
  note_escape(tensor, how);
  if (const ValueIndex index = index_.find(tensor.id()); index != kNoIndex && !is_full()) {
    recording_->escapes.push_back({index, how, host::current_position()});
  }
}

void Recorder::hear_derivative(Part part, ValueId id, const Tensor& derivative) {
  const ValueIndex index = index_.find(id);
  // The private tape that transposes a rule finds gradients that are not the user's.
  if (index == kNoIndex || (part == Part::gradient && context.pushing_forward)) return;
  if (part == Part::gradient || !recording_->has(part, index))
    recording_->keep(part, index, derivative);
}

// A failure passes up through every composed op around it, and each rewords the message.
void Recorder::hear_failure(const Call& call, std::string_view message) {
  if (!last_node_failed_inside(call.op)) {
    if (is_full()) return;
    add_node(call, {}, Role::computed);
  }
  recording_->failures[static_cast<NodeIndex>(graph_.nodes.size() - 1)] =
      message.substr(0, message.find('\n'));
}

bool Recorder::last_node_failed_inside(const Op& op) const {
  if (graph_.nodes.empty() || !graph_.nodes.back().outputs.empty()) return false;
  const Scope* scope = graph_.nodes.back().scope.get();
  while (scope && scope->parent != current_scope()) scope = scope->parent.get();
  return scope && scope->name == op.name;
}

}  // namespace wb
