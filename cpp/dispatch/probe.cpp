#include "dispatch/probe.h"

#include "dispatch/apply.h"
#include "dispatch/variable.h"

namespace wb {

Tensors Probe::origins(TensorSpan results) const {
  Tensors found;
  std::unordered_set<ValueId> seen;
  std::vector<ValueId> next;
  for (const Tensor& x : results) {
    if (!x || !is_inexact(x.dtype()) || !seen.insert(x.id()).second) continue;
    operands_.contains(x.id()) ? next.push_back(x.id()) : found.push_back(x);
  }
  while (!next.empty()) {
    const auto& operands = operands_.at(next.back());
    next.pop_back();
    for (ValueId id : operands) {
      if (!seen.insert(id).second) continue;
      operands_.contains(id) ? next.push_back(id) : found.push_back(outside_.at(id));
    }
  }
  return found;
}

Tensors Probe::handle(const Call& call) {
  Tensors outputs = dispatch(call);
  SmallVector<ValueId, 2> operands;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& x = call.inputs[i];
    if (!call.op.derivative.rule(i) || !is_inexact(x.dtype())) continue;
    if (!operands_.contains(x.id())) outside_.try_emplace(x.id(), x);
    operands.push_back(x.id());
  }
  for (const Tensor& output : outputs) operands_.try_emplace(output.id(), operands);
  return outputs;
}

Tensor Probe::read(const Variable& variable) {
  Tensor value = variable.read();
  read_.insert(value.id());
  if (variable.trainable) trainable.push_back(value);
  return value;
}

void Probe::escape(const Tensor& tensor, const char* how) {
  // Only the innermost probe answers for it.
  static thread_local bool is_answered = false;
  const bool is_ours = !is_answered;
  const Override answered(is_answered, true);
  note_escape(tensor, how);
  if (!is_ours) return;
  const std::string_view way = how;
  if (!is_inexact(tensor.dtype()) || way == "bool()" || way == "int()") return;  // No slope.
  if (escaped.empty()) first_escape_ = fresh_id(), escape_position = host::current_position();
  escaped.push_back(tensor);
}

}  // namespace wb
