// A place where values live and ops run. Devices sit under the handlers, so gradients work on any
// of them with no special case.
#pragma once

#include <string>

#include "core/op.h"

namespace wb {

class Device {
 public:
  explicit Device(std::string name) : name_(std::move(name)) {}
  Device(const Device&) = delete;
  virtual ~Device() = default;

  const std::string& name() const { return name_; }

  // Runs a primitive whose inputs live here. `types` is what its shape rule gave.
  virtual Tensors execute(const Call& call, Types&& types) = 0;

  // Runs a primitive whose result has the type of its first input, over that input's storage,
  // which nothing else holds. Returns null, having changed nothing, if it cannot.
  virtual Tensor execute_in_place(const Call&) { return {}; }

  // The value in host memory, waiting for it if need be.
  virtual Tensor to_host(const Tensor& tensor) = 0;

 private:
  const std::string name_;
};

}  // namespace wb
