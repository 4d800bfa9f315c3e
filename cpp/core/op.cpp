#include "core/op.h"

#include "core/error.h"

namespace wb {
namespace {

// Never destroyed: daemon threads may still be applying ops while the process exits.
std::deque<Op>& table() {
  static auto& ops = *new std::deque<Op>;
  return ops;
}

}  // namespace

const Op& define(Op op) {
  op.index = table().size();
  return table().emplace_back(std::move(op));
}

const std::deque<Op>& op_table() { return table(); }

const Op& find_op(std::string_view name) {
  const auto op = std::ranges::find(table(), name, &Op::name);
  if (op == table().end()) fail(ErrorKind::value, "there is no op named ", name);
  return *op;
}

}  // namespace wb
