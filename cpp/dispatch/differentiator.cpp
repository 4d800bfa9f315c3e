#include "dispatch/differentiator.h"

#include <algorithm>

#include "dispatch/variable.h"

namespace wb {
namespace {

auto& open_blocks = *new std::vector<Differentiator*>;

}  // namespace

void Differentiator::on_open() {
  open_blocks.push_back(this);
  owner_ = &context;
  ++open_count_, ++context.differentiators;
}

void Differentiator::on_close() {
  std::erase(open_blocks, this);
  --open_count_, --context.differentiators;
}

void Differentiator::tell_elsewhere(const Op* op, TensorSpan inputs, TensorSpan outputs) {
  bool is_first = false;
  for (Differentiator* block : open_blocks) {
    if (block->owner_ == &context) continue;
    block->spread(op, inputs, outputs, true);
    is_first |= !block->strays_.empty() && !block->first_missed_.code;
  }
  if (!is_first) return;
  // Looked up between the loops, since that can let another thread close its block.
  const host::SourcePosition here = host::current_position();
  for (Differentiator* block : open_blocks) {
    if (!block->strays_.empty() && !block->first_missed_.code) block->first_missed_ = here;
  }
}

void Differentiator::tell_elsewhere(const Variable& variable, const Tensor& value) {
  for (Differentiator* block : open_blocks) {
    if (block->owner_ == &context) continue;
    if (const Tensor copy = block->stand_in_for(value)) {
      block->read_elsewhere_[value.id()] = copy.id();
    } else if (block->watches(variable)) {
      block->read_elsewhere_[value.id()] = variable.id;
    }
  }
}

bool Differentiator::any_differentiates(ValueId id, Threads threads) {
  return std::ranges::any_of(open_blocks, [&](const Differentiator* block) {
    return (block->owner_ == &context) == (threads == Threads::own) && block->differentiates(id);
  });
}

bool Differentiator::any_watches_elsewhere(const Variable& variable) {
  return std::ranges::any_of(open_blocks, [&](const Differentiator* block) {
    return block->owner_ != &context &&
           (block->watches(variable) || block->stand_in_for(variable.peek()));
  });
}

Tensor Differentiator::stand_in_for(const Tensor& value) const {
  const auto found = stand_ins_.empty() ? stand_ins_.end() : stand_ins_.find(value.id());
  return found == stand_ins_.end() ? Tensor() : found->second;
}

void Differentiator::spread(const Op* op, TensorSpan inputs, TensorSpan outputs,
                            bool is_elsewhere) {
  bool is_stray = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op && !op->derivative.rule(i)) continue;
    const ValueId id = inputs[i].id();
    is_stray |= strays_.contains(id);
    if (!is_elsewhere) continue;
    const auto read = read_elsewhere_.find(id);
    if (read == read_elsewhere_.end() && !differentiates(id)) continue;
    missed_.insert(read == read_elsewhere_.end() ? id : read->second);
    is_stray = true;
  }
  for (const Tensor& output : outputs) {
    if (is_stray && is_inexact(output.dtype())) strays_.insert(output.id());
  }
}

void Differentiator::refuse_stray(ValueId target,
                                  const std::function<bool(ValueId)>& wanted) const {
  if (strays_.empty() || !strays_.contains(target) || std::ranges::none_of(missed_, wanted)) return;
  fail(ErrorKind::runtime, "part of the target was computed on another thread, which this block ",
       "does not see, starting at ", host::describe(first_missed_),
       "\nCompute it on the thread that opened the block, or pass it through wb.stop_gradient");
}

}  // namespace wb
