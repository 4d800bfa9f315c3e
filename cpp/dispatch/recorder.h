// The handler behind `record()`. It sits at the bottom of the stack, so that it sees every op, and
// is told of the derivatives that the handlers above it find.
#pragma once

#include "dispatch/transcript.h"

namespace wb {

class Recorder final : public Handler, public Transcript {
 public:
  explicit Recorder(int64_t budget)
      : Transcript(std::make_shared<Recording>(budget, Recording::Excess::summarized), true) {}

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
  bool last_node_failed_inside(const Op& op) const;
};

}  // namespace wb
