// The handler that writes ops into a trace instead of running them.
#pragma once

#include <thread>
#include <unordered_map>

#include "dispatch/handler.h"
#include "dispatch/id_map.h"
#include "graph/trace.h"

namespace wb {

class Tracer final : public Handler, public Staging, public std::enable_shared_from_this<Tracer> {
 public:
  // Only a body, of a branch or a loop, may use the values of the trace around it.
  explicit Tracer(bool is_body) : is_body_(is_body) {}

  // What stands for the next argument. Its sizes may be unknown.
  Tensor add_input(const TensorType& type, Device& device);
  // The same for a Python float, which is `value` in the call at hand.
  Tensor add_number(double value);

  // Calls `function` with no other handler in sight, so that a trace is the same whoever watches.
  void run(const std::function<void()>& function);
  void name(const Tensor& x, std::string name);
  Trace finish(TensorSpan outputs);
  // From now on its symbols stand for nothing.
  void close() { is_finished_ = true; }

  // The positions among the inputs of the floats that Python has read.
  const std::vector<int>& numbers_read() const { return numbers_read_; }

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  void hear_derivative(Part part, ValueId id, const Tensor& derivative) override;
  void hear_request(const Request& request) override;
  void hear_transfer(const Transfer& transfer, const Tensor&) override;

  void assign(Variable& variable, const Tensor& value) override;
  Tensor compose(const Call& call, Tensor (*body)(const Call&)) override;
  void keep(const Tensor& x) override;
  void require_sizes(const char* what) const override;

 private:
  class Placeholder;

  Tensor add_symbol(TensorType type, Device& device, ValueInfo::Role role);
  // What the trace has not seen before becomes a constant.
  ValueIndex index_of(const Tensor& x);
  ValueIndex index_of(const Variable& variable);
  Node& add_node(const Op& op, Device& device);
  Tensors add_call(const Call& call, Types&& types);
  NodeIndex node_count() const { return static_cast<NodeIndex>(trace_.graph.nodes.size()); }

  // The elements of `x`, which are needed for `purpose`.
  static Tensor known(const Tensor& x, std::string_view purpose);
  Tensor evaluate(ValueIndex value, std::string_view purpose);
  bool is_live() const { return !is_finished_ && thread_ == std::this_thread::get_id(); }

  const bool is_body_;
  const std::thread::id thread_ = std::this_thread::get_id();
  bool is_finished_ = false, has_open_sizes_ = false;
  Trace trace_;
  IdMap index_;
  std::vector<std::pair<ValueIndex, Tensor>> symbols_;
  std::unordered_map<ValueId, Tensor> reads_;  // By variable, since it was last assigned.
  std::unordered_map<ValueIndex, Tensor> numbers_, evaluated_;
  std::vector<int> numbers_read_;
};

}  // namespace wb
