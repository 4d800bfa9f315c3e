// Watches a user's derivative rule, or the function that a custom gradient wraps, to learn where
// its results come from and what it reads out of the runtime.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dispatch/handler.h"

namespace wb {

class Probe final : public Handler {
 public:
  // The values that no op in the block made, and to which a derivative of `results` could pass.
  Tensors origins(TensorSpan results) const;

  bool is_from_outside(ValueId id) const { return id < began_ || read_.contains(id); }
  // Inside the block, and so perhaps from what had escaped.
  bool is_made_after_escape(ValueId id) const {
    return !escaped.empty() && first_escape_ < id && id < ended_;
  }

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  // Such code may work in NumPy: its owner answers for what that loses.
  bool excuses_escapes() const override { return true; }

  std::vector<Tensor> escaped;
  host::SourcePosition escape_position;  // Of the first.
  std::vector<Tensor> trainable;         // What it read from trainable variables.

 private:
  void on_close() override { ended_ = fresh_id(); }

  // All ids come from one counter, so they tell when a value was made.
  ValueId began_ = fresh_id(), first_escape_ = kNoValue, ended_ = kNoValue;
  std::unordered_set<ValueId> read_;  // From variables. A tracer makes those values anew.
  std::unordered_map<ValueId, SmallVector<ValueId, 2>> operands_;  // By result.
  std::unordered_map<ValueId, Tensor> outside_;
};

}  // namespace wb
