// The handler behind `record()`. It sits at the bottom of the stack, so that it sees every op, and
// hears of the derivatives that the handlers above it find.
#pragma once

#include "dispatch/transcript.h"

namespace wb {

class Recorder final : public Handler, public Transcript {
 public:
  // Ops past this many are only counted.
  static constexpr size_t kMostNodes = 1'000'000;

  explicit Recorder(int64_t budget) : Transcript(std::make_shared<Recording>(budget, true), true) {}

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  void hear_derivative(Part part, ValueId id, const Tensor& derivative) override;
  void hear_failure(const Call& call, std::string_view message) override;
  void hear_transfer(const Transfer& transfer, const Tensor& original) override;
  void hear_request(const Request& request) override;

 private:
  bool is_full() const { return graph_.nodes.size() >= kMostNodes; }
  bool last_node_failed_inside(const Op& op) const;
};

}  // namespace wb
