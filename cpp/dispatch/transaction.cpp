#include "dispatch/transaction.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "devices/pending.h"

namespace wb {
namespace {

constinit thread_local VariableLock* innermost = nullptr;
constinit thread_local Transaction* current = nullptr;

// A child of `fork` has none of the threads that were in line before it.
int fork_count() {
  static int count = (pthread_atfork(nullptr, nullptr, [] { ++count; }), 0);
  return count;
}

}  // namespace

VariableLock::VariableLock(std::span<Variable* const> variables)
    : variables_(variables.begin(), variables.end()), outer_(innermost) {
  acquire();
  innermost = this;
}

VariableLock::~VariableLock() {
  release();
  innermost = outer_;
}

void VariableLock::acquire() {
  const int forks = fork_count();
  for (Variable* variable : variables_) {
    auto& line = variable->line_;
    // Those in line may be waiting for what an outer lock holds, so an inner one goes ahead.
    line.insert(outer_ ? !line.empty() && line[0].holds : line.size(), {&context, forks});
  }
  is_in_line_ = true;
  const auto is_ours = [&](Variable* variable) {
    auto& line = variable->line_;
    while (line[0].thread != &context && line[0].forks != forks) line.erase(0);
    return line[0].thread == &context;
  };
  try {
    for (; !std::ranges::all_of(variables_, is_ours); host::poll()) {
      const host::Unlocked unlocked;
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  } catch (...) {
    release();
    throw;
  }
  for (Variable* variable : variables_) variable->line_[0].holds = true;
}

void VariableLock::release() {
  if (!std::exchange(is_in_line_, false)) return;
  for (Variable* variable : variables_) {
    size_t last = variable->line_.size() - 1;
    while (variable->line_[last].thread != &context) --last;
    variable->line_.erase(last);
  }
}

Tensors VariableLock::released(const std::function<Tensors()>& work) {
  std::vector<VariableLock*> held;
  for (VariableLock* lock = innermost; lock; lock = lock->outer_) held.push_back(lock);
  for (VariableLock* lock : held) lock->release();
  Tensors results = work();
  for (; !held.empty(); held.pop_back()) held.back()->acquire();
  return results;
}

Transaction::Transaction(std::span<Variable* const> variables) : lock_(variables) {
  if (!current) current = this;
}

Transaction::~Transaction() {
  if (current == this) current = nullptr;
  for (auto& [variable, before] : saved_) variable->value_ = std::move(before);
}

void Transaction::commit() {
  if (several_devices) {
    for (const auto& [variable, before] : saved_) verify(variable->value_);
    for (const auto& [variable, before] : saved_) variable->earlier_.clear();
  }
  saved_.clear();
}

bool Transaction::save(Variable& variable) {
  if (current && std::exchange(variable.saved_by_, current->id_) != current->id_) {
    current->saved_.emplace_back(variable.shared_from_this(), variable.value_);
  }
  return current;
}

}  // namespace wb
