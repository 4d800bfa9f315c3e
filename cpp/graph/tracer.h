// The handler that writes ops into a trace instead of running them.
#pragma once

#include <set>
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

  // Lets the function write to tensors from outside, which hold symbols until `resolve_escaped`.
  void allow_writes() { began = kNoValue; }

  // What stands for the next argument. Its sizes may be unknown.
  Tensor add_input(const TensorType& type, Device& device);
  // The same for the tensor of the call at hand. If `shares_id`, the function may also come by that
  // tensor in another way, and tapes and the trace then take the two for one.
  Tensor add_input(const Tensor& given, bool shares_id);
  // The same for a Python float, which is `value` in the call at hand.
  Tensor add_number(double value);

  // Calls `function` with no other handler in sight, so that a trace is the same whoever watches.
  void run(const std::function<void()>& function);
  void name(const Tensor& x, std::string name);
  // With `keeps_escaped`, every other symbol that is still held somewhere is an output too.
  Trace finish(TensorSpan outputs, bool keeps_escaped);
  // Turns those symbols into what a run of the trace gave for them, wherever they are held.
  void resolve_escaped(TensorSpan inputs, TensorSpan outputs);
  // From now on its symbols stand for nothing.
  void close() { is_finished_ = true; }

  // The positions among the inputs of the floats that Python has read.
  const std::vector<int>& numbers_read() const { return numbers_read_; }
  // Lets Python read an input's elements, as it may a constant's. The trace serves no other value.
  void allow_reading(ValueId input) { readable_.insert(input); }
  // What Python has read that may be different at the next call. Null if there is no such thing.
  const char* volatile_read() const { return volatile_read_; }

  // Why a reading of elements was last refused, if one was. The function may have caught that.
  const std::string& refusal() const { return refusal_; }

  // The elements that `x` will have in the call at hand. Null if they cannot be had beforehand.
  static Tensor preview(const Tensor& x);
  void allow_previews() { allows_previews_ = true; }

  Tensors handle(const Call& call) override;
  Tensor read(const Variable& variable) override;
  void escape(const Tensor& tensor, const char* how) override;
  void on_derivative(Part part, ValueId id, const Tensor& derivative) override;
  void on_request(const Request& request) override;
  void on_transfer(const Transfer& transfer, const Tensor&) override;

  void assign(Variable& variable, const Tensor& value) override;
  Tensor compose(const Call& call, Tensor (*body)(const Call&)) override;
  void keep(const Tensor& x) override;
  void require_sizes(const char* what) const override;

 private:
  class Placeholder;

  using Elements = std::unordered_map<ValueIndex, Tensor>;

  Tensor add_symbol(TensorType type, Device& device, ValueInfo::Role role);
  void add_escaped_outputs();
  // What the trace has not seen before becomes a constant.
  ValueIndex index_of(const Tensor& x);
  ValueIndex index_of(const Variable& variable);
  Node& add_node(const Op& op, Device& device);
  Tensors add_call(const Call& call, Types&& types);
  NodeIndex node_count() const { return static_cast<NodeIndex>(trace_.graph.nodes.size()); }

  // The elements of `x`, which are needed for `purpose`.
  Tensor known(const Tensor& x, std::string_view purpose);
  Tensor evaluate(ValueIndex value, std::string_view purpose);
  // Runs the nodes that lead to `wanted`. `source` gives the elements of a value that needs no node
  // to be run, and null for any other.
  Tensor compute(ValueIndex wanted, Elements& found,
                 const std::function<Tensor(ValueIndex)>& source);
  Tensor preview(ValueIndex value);
  [[noreturn]] void refuse_reading(std::string_view purpose);
  bool is_live() const { return !is_finished_ && thread_ == std::this_thread::get_id(); }

  const bool is_body_;
  const std::thread::id thread_ = std::this_thread::get_id();
  bool is_finished_ = false, has_open_sizes_ = false, allows_previews_ = false;
  const char* volatile_read_ = nullptr;
  std::string refusal_;
  Trace trace_;
  IdMap index_;
  std::vector<std::pair<ValueIndex, Tensor>> symbols_;
  std::unordered_map<ValueId, Tensor> reads_;  // By variable, since it was last assigned.
  // What a variable was last assigned, by the variable, and what a read gives, by its result.
  std::unordered_map<ValueIndex, ValueIndex> assigned_;
  Elements numbers_, given_, evaluated_, previewed_;
  std::set<ValueId> readable_;
  std::vector<std::pair<ValueIndex, std::weak_ptr<const Value>>> every_symbol_;
  // Those that outlived the trace, each with its position among the inputs and then the outputs.
  std::vector<std::pair<std::weak_ptr<const Value>, size_t>> escaped_;
  std::vector<int> numbers_read_;
};

}  // namespace wb
