// The one node format of tapes, recordings and traced graphs.
//
// Nodes refer to values by position, never by pointer, so a graph a million nodes deep is walked
// and destroyed in plain loops.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/host.h"
#include "core/op.h"

namespace wb {

using NodeIndex = int32_t;
using ValueIndex = int32_t;
inline constexpr int32_t kNoIndex = -1;

// One call of a composed op or a module. Views fold the nodes that share a scope into one box.
struct Scope {
  uint64_t id;
  std::string name;
  mutable std::shared_ptr<const Scope> parent;
  host::SourcePosition position;
  std::optional<std::string> path{};  // A module's, within its model.
  bool is_update = false;             // Whether it is an optimiser's step, or inside one.

  // In a loop, since a chain of scopes can be of any length.
  ~Scope() {
    while (parent.use_count() == 1) parent = std::shared_ptr(std::move(parent->parent));
  }
};

enum class Phase : uint8_t { forward, backward, update };

// The tensors that can belong to one value of a graph.
enum class Part : uint8_t { value, gradient, tangent };

struct Node {
  const Op* op;
  std::vector<Attr> attrs{};
  SmallVector<ValueIndex, 2> inputs{}, outputs{};
  Device* device = nullptr;
  int64_t start_ns = 0, duration_ns = 0;
  int64_t held_bytes = -1;  // By all the values on its device once it had run, if that is known.
  std::shared_ptr<const Scope> scope{};
  host::SourcePosition position{};
  Phase phase = Phase::forward;
  bool for_tangent = false;      // Whether forward mode ran it, and not the user.
  NodeIndex forward = kNoIndex;  // The node that a backward node differentiates.
};

struct ValueInfo {
  enum class Role : uint8_t {
    constant,
    variable,  // Stands for all the values a Variable takes; `read` nodes lead out of it.
    watched,
    computed,
    detached,  // Computed from watched values, but off the differentiable path.
  };

  ValueId id;
  TensorType type;
  Device* device;
  Role role;
  NodeIndex producer = kNoIndex;
  std::shared_ptr<const std::string> name{};
  uint64_t scope = 0;  // Of a constant: the id of the scope that it was made in, if any.

  bool is_buffer = false;  // Of a variable: whether it is not trainable.

  bool differentiable() const { return role != Role::constant && role != Role::detached; }
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<ValueInfo> values;
};

}  // namespace wb
