// Writes ops into a recording as they run. Tapes and recorders differ only in which ops they write.
#pragma once

#include "dispatch/handler.h"
#include "dispatch/id_map.h"
#include "dispatch/recording.h"

namespace wb {

// Gives a node its line, its scope and its phase, from what this thread is doing now.
void note_origin(Node& node, const Graph& graph, const IdMap& index);

class Transcript {
 public:
  const std::shared_ptr<Recording>& recording() const { return recording_; }

 protected:
  using Role = ValueInfo::Role;

  // Unless it is `inspectable`, it keeps no values, times, scopes or source positions.
  Transcript(std::shared_ptr<Recording> recording, bool inspectable);

  ~Transcript() = default;

  // Once the node that made it, if any, is in the graph: keeping can let another thread look.
  virtual void keep(ValueIndex index, const Tensor& tensor) = 0;

  ValueIndex add_tensor(const Tensor& tensor, Role role, NodeIndex producer = kNoIndex);
  ValueIndex add_variable(const Variable& variable);
  void add_read(ValueIndex variable, const Tensor& value);
  bool is_refilled(ValueIndex index, const Tensor& tensor) const;
  // Inputs that are new become constants. The outputs that can have a gradient get `role`.
  Node& add_node(const Call& call, TensorSpan outputs, Role role);
  // Hands the call on to the handlers beneath, and adds its node. `stopwatch` has just started.
  Tensors run_and_add(const Call& call, Role role, std::shared_ptr<Stopwatch> stopwatch = {});
  Escape escape_here(ValueIndex value, const char* how) const;
  void add_transfer(Transfer transfer);
  void add_request(Request request);
  void add_module_result(const std::string& path, ValueId id);

  const std::shared_ptr<Recording> recording_;
  Graph& graph_;
  IdMap index_;
  const bool inspectable_;

 private:
  ValueIndex add_value(ValueId id, const Tensor& like, Role role, NodeIndex producer);
  Node make_node(const Op& op, Device& device) const;
};

}  // namespace wb
