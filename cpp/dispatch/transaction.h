// Changes to variables that other threads, the stop button and failures cannot cut in two.
#pragma once

#include <functional>

#include "dispatch/variable.h"

namespace wb {

// Keeps other threads from writing to variables. It joins the line of each at one instant, so
// threads go in the same order everywhere: none starves, and none deadlocks with another.
class VariableLock {
 public:
  // Waits for its turn, and can be interrupted. A thread may lock again what it holds.
  explicit VariableLock(std::span<Variable* const> variables);
  VariableLock(const VariableLock&) = delete;
  ~VariableLock();

  // Lets go of this thread's locks around work that waits for other threads.
  static Tensors released(const std::function<Tensors()>& work);

 private:
  void acquire();
  void release();

  const SmallVector<Variable*, 1> variables_;
  VariableLock* outer_;
  bool is_in_line_ = false;
};

// Undoes this thread's writes to variables, unless it is committed. One that is opened inside
// another only locks, and leaves the outcome to that.
class Transaction {
 public:
  explicit Transaction(std::span<Variable* const> variables);
  Transaction(const Transaction&) = delete;
  ~Transaction();

  // Waits until the new values are known to be sound, and raises the failure of one that is not.
  void commit();

  // Before a write. False if no transaction is open on this thread.
  static bool save(Variable& variable);

 private:
  const VariableLock lock_;
  const ValueId id_ = fresh_id();
  std::vector<std::pair<std::shared_ptr<Variable>, Tensor>> saved_;
};

}  // namespace wb
