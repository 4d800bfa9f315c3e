// The handler behind `record()`. It sits at the bottom of the stack, so that it sees every op, and
// is told of the derivatives that the handlers above it find.
#pragma once

#include <unordered_set>

#include "dispatch/transcript.h"

namespace wb {

class Recorder final : public Handler, public Transcript {
 public:
  explicit Recorder(std::optional<int64_t> budget)
      : Transcript(std::make_shared<Recording>(budget, Recording::Excess::spilled), true) {}

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  void on_derivative(Part part, ValueId id, const Tensor& derivative) override;
  void on_failure(const Call& call, std::string_view message) override;
  void on_transfer(const Transfer& transfer, const Tensor& original) override;
  void on_request(const Request& request) override;
  void on_module_result(const std::string& path, ValueId id) override {
    add_module_result(path, id);
  }

 private:
  void keep(ValueIndex index, const Tensor& tensor) override;
  void keep_if(bool is_wanted, Part part, ValueIndex index, const Tensor& tensor);
  bool is_in_selected_module() const;
  bool last_node_failed_inside(const Op& op) const;

  // If the recording is limited to some modules, the values that those took or gave.
  std::unordered_set<ValueIndex> selected_;
};

}  // namespace wb
