// A device of another process. Its ops return at once, and it sends them on in batches.
#pragma once

#include "devices/device.h"

namespace wb {

// How one remote op went. Guarded by the host's lock.
struct Receipt final : Stopwatch {
  Receipt(const Op& op, const Device& device) : op(op), device(device) {}

  std::optional<Reading> read() override { return reading; }

  const Op& op;
  const Device& device;
  const host::SourcePosition position = host::current_position();
  std::optional<Reading> reading;
};

class RemoteDevice : public Device {
 public:
  RemoteDevice(std::string name, std::string description)
      : Device(std::move(name), Kind::remote, std::move(description)) {}

  bool queues_its_own_ops() const override { return true; }

  // A copy here of another remote device's value, which does not pass through this process.
  virtual Tensor from_peer(const Tensor& x) = 0;
  // Of the op that makes the value.
  virtual std::shared_ptr<Receipt> receipt_of(const Tensor& x) const = 0;
  // Waits for that op. Nothing unless it failed, or the value has been lost since.
  virtual std::optional<std::string> problem_of(const Tensor& x) = 0;

  // False once its worker is gone. It can still be named, so that an op there says what happened.
  bool is_listed = true;
};

inline bool is_remote(const Tensor& x) {
  return x.device().kind == Device::Kind::remote && !x.payload().symbolic;
}
inline RemoteDevice& as_remote(Device& device) { return static_cast<RemoteDevice&>(device); }

}  // namespace wb
