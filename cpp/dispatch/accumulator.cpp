#include "dispatch/accumulator.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "dispatch/pushforward.h"

namespace wb {
namespace {

// Counts what an entry costs beside its elements, so that scalars are swept too.
int64_t weight(const Tensor& tangent) { return tangent.payload().nbytes() + 512; }

}  // namespace

void Accumulator::watch(const Variable& variable, const Tensor& tangent) {
  variables_[variable.id] = tangent;
}

Tensor Accumulator::tangent(ValueId id) const {
  if (const auto failure = unknown_.find(id); failure != unknown_.end()) throw *failure->second;
  refuse_stray(id, [](ValueId) { return true; });
  return find(id);
}

Tensor Accumulator::find(ValueId id) const {
  if (const auto entry = tangents_.find(id); entry != tangents_.end()) return entry->second.tangent;
  const auto variable = variables_.find(id);
  return variable != variables_.end() ? variable->second : Tensor();
}

std::shared_ptr<const MissingRule> Accumulator::unknown_among(const Call& call) const {
  // A custom gradient takes its results after its arguments, and answers for the arguments alone.
  const size_t used = call.op.derivative.wrap_rule ? call.attrs[1].integer() : call.inputs.size();
  for (size_t i = 0; i < used && !unknown_.empty(); ++i) {
    const auto found = unknown_.find(call.inputs[i].id());
    if (found != unknown_.end() && call.op.derivative.rule(i)) return found->second;
  }
  return nullptr;
}

Tensors Accumulator::handle(const Call& call) {
  Tensors outputs = dispatch(call), given;
  follow_strays(call, outputs);
  const auto give_up = [&](const std::shared_ptr<const MissingRule>& cause) {
    for (const Tensor& output : outputs) {
      if (is_inexact(output.dtype())) unknown_[output.id()] = cause;
    }
    return outputs;
  };
  if (const auto cause = unknown_among(call)) return give_up(cause);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    given.push_back(call.op.derivative.rule(i) ? find(call.inputs[i].id()) : Tensor());
  }
  if (std::ranges::none_of(given, &Tensor::operator bool) ||
      std::ranges::none_of(outputs, is_inexact, &Tensor::dtype)) {
    return outputs;
  }
  // A recorder may have met a primal only just now.
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i])
      context.tell(&Handler::on_derivative, Part::tangent, call.inputs[i].id(), given[i]);
  }
  const Override phase(context.pushing_forward, true);
  Tensors found;
  try {
    found = push_forward(call, outputs, given);
  } catch (const MissingRule& error) {
    return give_up(std::make_shared<MissingRule>(error));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (found[i]) remember(outputs[i], std::move(found[i]));
  }
  return outputs;
}

Tensor Accumulator::read(const Variable& variable) {
  Tensor value = variable.read();
  if (Tensor copy = stand_in_for(value)) return copy;
  if (Tensor known = find(variable.id)) remember(value, std::move(known));
  return value;
}

void Accumulator::remember(const Tensor& value, Tensor tangent) {
  context.tell(&Handler::on_derivative, Part::tangent, value.id(), tangent);
  bytes_ += weight(tangent);
  tangents_[value.id()] = {value.value(), std::move(tangent)};
  if (bytes_ > next_sweep_) forget_the_dead();
}

// Nobody can ask for the tangent of a value that is gone. Sweeping when the bytes have doubled
// keeps a long loop within twice what it needs, at a constant cost per op.
void Accumulator::forget_the_dead() {
  constexpr int64_t kSlack = 1 << 20;
  std::erase_if(tangents_, [](const auto& item) { return item.second.value.expired(); });
  bytes_ = 0;
  for (const auto& [id, entry] : tangents_) bytes_ += weight(entry.tangent);
  next_sweep_ = 2 * bytes_ + kSlack;
}

}  // namespace wb
