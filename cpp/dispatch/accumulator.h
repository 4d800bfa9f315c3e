// Forward mode: a handler that computes each result's tangent as soon as the result exists.
#pragma once

#include <unordered_map>

#include "dispatch/differentiator.h"
#include "dispatch/variable.h"

namespace wb {

class Accumulator final : public Differentiator {
 public:
  // A tangent has the type of its value.
  void watch(const Tensor& value, const Tensor& tangent) { remember(value, tangent); }
  void watch(const Variable& variable, const Tensor& tangent);

  // Null if the value does not depend on a watched one. Fails if it could not be had whole.
  Tensor tangent(ValueId id) const;

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override { note_escape(tensor, how); }
  bool differentiates(ValueId id) const override { return find(id) || unknown_.contains(id); }

 private:
  struct Entry {
    std::weak_ptr<const Value> value;
    Tensor tangent;
  };

  bool watches(const Variable& variable) const override { return variables_.contains(variable.id); }
  Tensor find(ValueId id) const;
  // The failure of an operand's tangent, if that is one which the op would use.
  std::shared_ptr<const MissingRule> unknown_among(const Call& call) const;
  void remember(const Tensor& value, Tensor tangent);
  void forget_the_dead();

  std::unordered_map<ValueId, Entry> tangents_;
  std::unordered_map<ValueId, Tensor> variables_;
  // Past an op with no rule. That is an error only if someone asks: it may lie in a custom
  // gradient.
  std::unordered_map<ValueId, std::shared_ptr<const MissingRule>> unknown_;
  int64_t bytes_ = 0, next_sweep_ = 0;
};

}  // namespace wb
