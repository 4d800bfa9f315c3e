// Moving values between devices: on request, or to bring an op's inputs together.
#pragma once

#include "core/graph.h"
#include "devices/placement.h"

namespace wb {

struct Transfer {
  enum class Reason : uint8_t {
    requested,  // By `to_device`.
    implicit,   // An op's input was elsewhere.
    fallback,   // To the CPU and back, for an op with no kernel on its device.
    gradient,   // The backward pass of another transfer.
    upload,     // Of Python or NumPy data.
    read,       // By `numpy()`, `item()` and the like.
  };

  const Device *source, *destination;
  int64_t nbytes;
  Reason reason;
  int64_t start_ns, duration_ns;
  ValueId id;
  host::SourcePosition position{};
  ValueIndex value = kNoIndex;
  NodeIndex node = kNoIndex;  // Its `to_device` op, if that was recorded.
  uint64_t fingerprint = 0;   // Of an upload's elements, since Python data has a new id each time.
  std::shared_ptr<Stopwatch> stopwatch{};                       // If the copy was only queued.
  int64_t source_held_bytes = -1, destination_held_bytes = -1;  // As a node's `held_bytes`.
};

inline constexpr const char* kReasonNames[] = {"requested", "implicit", "fallback",
                                               "gradient",  "upload",   "read"};

// Copies its input to the thread's device. As an op, it is on tapes and has a derivative.
extern const Op& to_device_op;

// `x` itself if it is there already.
Tensor transfer(const Tensor& x, Device& destination, Transfer::Reason reason);

// The same for an op that needs `x` there, as the thread's policy allows. A number stays as it is.
Tensor bring(const Tensor& x, Device& destination);

// Gives Python data a device: this thread's, or else cpu:0.
Tensor settle(const Tensor& x);

// The elements in host memory, for Python to read. The handlers hear of it as an escape.
Tensor read_back(const Tensor& x, const char* how);

// Runs a primitive that `device` has no kernel for on the CPU, if the thread's policy allows.
Tensors fall_back(const Call& call, Device& device);

}  // namespace wb
