// What tapes and accumulators share. Each sees only the thread that opened it, so it keeps note of
// what other threads compute from its values, and refuses a derivative that would miss that work.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "dispatch/handler.h"

namespace wb {

// Thrown by the rule of an op that was registered without one.
struct MissingRule : Error {
  using Error::Error;
};

class Differentiator : public Handler {
 public:
  // Whether an op of this thread could escape a block that is open on another.
  static bool any_elsewhere() { return open_count_ != context.differentiators; }
  // Tell those blocks. A null `op` stands for work that passes a derivative to every input.
  static void tell_elsewhere(const Op* op, TensorSpan inputs, TensorSpan outputs);
  static void tell_elsewhere(const Variable& variable, const Tensor& value);

  // Whether any open block does, even one that a trace has hidden.
  enum class Threads { own, others };
  static bool any_differentiates(ValueId id, Threads threads);
  static bool any_watches_elsewhere(const Variable& variable);

  // While a variable holds `original`, reading it gives `copy`. That is how `grad` finds the uses
  // of a variable which its function does not reach through an argument.
  void stand_in(const Tensor& original, Tensor copy) {
    stand_ins_.try_emplace(original.id(), std::move(copy));
  }

 protected:
  virtual bool watches(const Variable& variable) const = 0;

  // Null if it has none.
  Tensor stand_in_for(const Tensor& value) const;
  // For an op of its own thread, whose inputs may have come from another.
  void follow_strays(const Call& call, TensorSpan outputs) {
    if (!strays_.empty()) [[unlikely]] {
      spread(&call.op, call.inputs, outputs, false);
    }
  }
  // Fails if another thread's work leads to `target` from a value whose derivative is `wanted`.
  void refuse_stray(ValueId target, const std::function<bool(ValueId)>& wanted) const;

 private:
  void on_open() final;
  void on_close() final;
  void spread(const Op* op, TensorSpan inputs, TensorSpan outputs, bool is_elsewhere);

  static inline int open_count_ = 0;  // On all threads. Guarded by the host's lock.
  const Context* owner_ = nullptr;
  std::unordered_map<ValueId, Tensor> stand_ins_;
  std::unordered_map<ValueId, ValueId> read_elsewhere_;  // From a value to what it is known by.
  std::unordered_set<ValueId> strays_;                   // Whatever depends on unseen work.
  std::unordered_set<ValueId> missed_;                   // What that work started from.
  host::SourcePosition first_missed_;
};

}  // namespace wb
