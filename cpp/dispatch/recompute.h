// A tape drops what its budget has no room for, so that a training loop stays cheap. Values never
// change and draws are counted, so the first look computes those again, with the same bits.
#pragma once

#include <map>

#include "core/graph.h"
#include "dispatch/transfer.h"

namespace wb {

class Recording;

// False for an op with a kernel of its own, which may be the user's code or have effects. A tape
// holds on to what such an op and its rules gave.
inline bool is_repeatable(const Op& op) { return !op.kernel || &op == &to_device_op; }

// What it takes, beside the values, to run a backward pass again.
struct PassRecord {
  NodeIndex node_count = 0;
  int threads = 0;
  std::vector<ValueIndex> sources;
  std::vector<std::pair<ValueIndex, Tensor>> seeds;
  std::map<std::pair<NodeIndex, size_t>, Tensor> terms;  // By node and operand, if not repeatable.
};

// Does nothing unless the recording is a tape that has dropped something.
void recompute(Recording& recording);

}  // namespace wb
