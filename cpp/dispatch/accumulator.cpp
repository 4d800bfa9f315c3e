#include "dispatch/accumulator.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "dispatch/pushforward.h"
#include "dispatch/variable.h"

namespace wb {
namespace {

// Counts what an entry costs beside its elements, so that scalars are swept too.
int64_t weight(const Tensor& tangent) { return tangent.payload().nbytes() + 512; }

}  // namespace

void Accumulator::watch(const Variable& variable, const Tensor& tangent) {
  variables_[variable.id] = tangent;
}

Tensor Accumulator::tangent(ValueId id) const {
  if (const auto entry = tangents_.find(id); entry != tangents_.end()) return entry->second.tangent;
  const auto variable = variables_.find(id);
  return variable != variables_.end() ? variable->second : Tensor();
}

Tensors Accumulator::handle(const Call& call) {
  Tensors outputs = dispatch(call), given;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    given.push_back(call.op.derivative.rule(i) ? tangent(call.inputs[i].id()) : Tensor());
  }
  if (std::ranges::none_of(given, &Tensor::operator bool) ||
      std::ranges::none_of(outputs, is_inexact, &Tensor::dtype)) {
    return outputs;
  }
  // A recorder may have met a primal only just now.
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i])
      context.tell(&Handler::hear_derivative, Part::tangent, call.inputs[i].id(), given[i]);
  }
  const Override phase(context.pushing_forward, true);
  Tensors found = push_forward(call, outputs, given);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (found[i]) remember(outputs[i], std::move(found[i]));
  }
  return outputs;
}

Tensor Accumulator::read(const Variable& variable) {
  Tensor value = variable.read();
  if (Tensor known = tangent(variable.id)) remember(value, std::move(known));
  return value;
}

void Accumulator::remember(const Tensor& value, Tensor tangent) {
  context.tell(&Handler::hear_derivative, Part::tangent, value.id(), tangent);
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
