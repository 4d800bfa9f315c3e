// State that changes while a program runs. A variable has an identity of its own, which outlasts
// the values that it takes in turn.
#pragma once

#include <memory>
#include <string>

#include "core/op.h"
#include "dispatch/apply.h"

namespace wb {

class Variable : public std::enable_shared_from_this<Variable> {
 public:
  Variable(const Tensor& initial, std::shared_ptr<const std::string> name, bool trainable)
      : name(std::move(name)), trainable(trainable), value_(snapshot(initial)) {}

  // The current value for an op to use, announced to the handlers.
  Tensor read() const;
  // The current value for its type or for a view; no handler hears of it.
  const Tensor& peek() const { return value_; }

  // Goes back from a pending value that has failed. A failure that nobody has met is raised, or an
  // update would vanish in silence; `quietly`, it is left for the next read, and nothing waits.
  void drop_failed_values(bool quietly = false) const;

  // Moves the value to other storage; `same` has its id and its elements.
  void relocate(Tensor same) { value_ = std::move(same); }

  // Like an assignment, it is on no tape. Of several replicas it keeps the first.
  void move_to(Device& device);
  // For a scalar such as a learning rate, which then serves every device without being copied.
  void keep_as_number() { is_number_ = value_.payload().unplaced = true; }

  // No gradient flows through an assignment.
  void assign(const Tensor& value);
  void update(const Op& op, TensorSpan others, AttrSpan attrs);

  const ValueId id = fresh_id();
  std::shared_ptr<const std::string> name;  // Tapes keep the one that they saw.
  const bool trainable;

 private:
  friend class Transaction;
  friend class VariableLock;

  struct Waiter {
    const Context* thread;
    int forks;
    bool holds = false;  // It has had its turn at every variable of its lock.
  };

  bool cannot_fail_later(const Op& op, TensorSpan operands) const;
  void replace(Tensor value);

  mutable Tensor value_;
  // While the value is pending: those to go back to if it fails, of which the first is sound.
  mutable std::vector<Tensor> earlier_;
  uint64_t raised_count_ = 0;    // That of `Failure`, when the pending value came.
  SmallVector<Waiter, 2> line_;  // The first may write.
  ValueId saved_by_ = kNoValue;
  bool is_number_ = false;
};

// The op of the node that leads from a variable to the value read. It is never applied.
extern const Op& read_op;

}  // namespace wb
