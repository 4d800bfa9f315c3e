// The gradient tape: a handler that records the ops which depend on watched values.
#pragma once

#include <memory>
#include <vector>

#include "dispatch/differentiator.h"
#include "dispatch/transcript.h"

namespace wb {

// Refuses a dtype that cannot be a source.
void check_has_gradient(DType dtype);

class Tape final : public Differentiator, public Transcript {
 public:
  struct Options {
    bool persistent = false;
    // A tape that users hold watches variables and can be looked at afterwards. The one inside
    // `grad` keeps only what its backward pass needs.
    bool inspectable = true;
    std::optional<int64_t> budget{};
  };

  // The gradient that a target starts with; null stands for ones.
  struct Target {
    ValueId id;
    TensorType type;
    Tensor seed;
  };

  explicit Tape(const Options& options);

  void watch(const Tensor& tensor);
  void watch(const Variable& variable);
  bool inspectable() const { return inspectable_; }

  // The gradient of the sum of the targets for each source; null where there is no path. Defined
  // in tape_gradient.cpp. With `again`, even a tape that is not persistent can be asked once more.
  std::vector<Tensor> gradient(std::span<const Target> targets, std::span<const ValueId> sources,
                               bool again = false);
  bool tracks(ValueId id) const { return find_differentiable(id) != kNoIndex; }

  bool holds(ValueId id) const { return index_.find(id) != kNoIndex; }
  // Whether an op that the tape let pass can have used the value.
  bool may_have_missed(ValueId id) const { return holds(id) || last_passed_ > id; }

  void check_usable() const;
  // Tells this tape's recording and any that is open what `gradient` was asked.
  void note(Request request, TensorSpan targets);

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  void on_transfer(const Transfer& transfer, const Tensor&) override {
    if (inspectable_ && !spent_) add_transfer(transfer);
  }
  void on_module_result(const std::string& path, ValueId id) override {
    add_module_result(path, id);
  }
  void on_assignment(const Tensor& tensor, const char* how) override;
  bool differentiates(ValueId id) const override { return !spent_ && tracks(id); }

 private:
  class Backward;

  bool watches(const Variable& variable) const override;
  void keep(ValueIndex index, const Tensor& tensor) override;
  void anchor_unless_repeatable(TensorSpan inputs, TensorSpan outputs);

  // kNoIndex unless a gradient can reach the value.
  ValueIndex find_differentiable(ValueId id) const;
  void add_escape(std::vector<Escape>& list, const Tensor& tensor, const char* how);
  void save_for_rules(const Node& node, TensorSpan inputs, TensorSpan outputs);

  const bool persistent_;
  std::vector<Tensor> saved_;  // By value index: those that a rule will read.
  bool spent_ = false;
  ValueId last_passed_ = kNoValue;  // The latest result of an op that was not recorded.
};

}  // namespace wb
