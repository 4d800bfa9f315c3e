// Forward mode: a handler that computes each result's tangent as soon as the result exists.
#pragma once

#include <unordered_map>

#include "dispatch/handler.h"

namespace wb {

class Accumulator final : public Handler {
 public:
  // A tangent has the type of its value.
  void watch(const Tensor& value, const Tensor& tangent) { remember(value, tangent); }
  void watch(const Variable& variable, const Tensor& tangent);

  // Null if the value does not depend on a watched one.
  Tensor tangent(ValueId id) const;

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override { note_escape(tensor, how); }

 private:
  struct Entry {
    std::weak_ptr<const Value> value;
    Tensor tangent;
  };

  void remember(const Tensor& value, Tensor tangent);
  void forget_the_dead();

  std::unordered_map<ValueId, Entry> tangents_;
  std::unordered_map<ValueId, Tensor> variables_;
  int64_t bytes_ = 0, next_sweep_ = 0;
};

}  // namespace wb
