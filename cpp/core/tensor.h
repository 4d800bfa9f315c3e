// A tensor is a handle to an immutable value. Writing points the handle at a new value, so tapes
// and views can hold values without copying them and backward never reads changed data.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "core/layout.h"
#include "core/recycler.h"
#include "core/shape.h"

namespace wb {

class Device;

// Identity on a tape. Never reused, and unrelated to contents or storage.
using ValueId = uint64_t;
inline constexpr ValueId kNoValue = 0;

inline ValueId fresh_id() {
  static constinit std::atomic<ValueId> next{kNoValue + 1};
  return next.fetch_add(1, std::memory_order_relaxed);
}

// A value's data, in whatever form its device keeps it. Only that device looks inside.
class Payload {
 public:
  virtual ~Payload() = default;
  // The memory that holding this payload pins.
  virtual int64_t nbytes() const = 0;

  // The recording that last counted these bytes, so that it counts shared storage once.
  uint64_t counted_by = 0;
  // Another library can write to this memory, so it is never reused and whoever needs the value
  // to stay as it is takes a copy.
  bool exposed = false;
  // Python data on its way into an op, or a number that an op made for itself. It is in host
  // memory, and any device takes it as it is.
  bool unplaced = false;
  // It only stands for the result of a queued op, which `ready` waits for.
  bool deferred = false;
  // It is a `Symbol`.
  bool symbolic = false;

  // Whether a kernel must be given what `ready` makes of it instead.
  bool stands_in() const { return deferred | symbolic; }
};

struct Value {
  Value(TensorType type, Device& device, std::shared_ptr<Payload> payload, Layout layout,
        ValueId id = fresh_id())
      : id(id),
        type(std::move(type)),
        device(device),
        payload(std::move(payload)),
        layout(std::move(layout)) {}

  const ValueId id;
  const TensorType type;
  Device& device;
  const std::shared_ptr<Payload> payload;
  const Layout layout;
};

class Tensor {
 public:
  // No value: stands for a gradient that is absent, which is to say zero.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const Value> value) : value_(std::move(value)) {}
  Tensor(TensorType type, Device& device, std::shared_ptr<Payload> payload, Layout layout)
      : value_(
            make_recycled<Value>(std::move(type), device, std::move(payload), std::move(layout))) {}

  explicit operator bool() const { return value_ != nullptr; }
  const std::shared_ptr<const Value>& value() const { return value_; }

  ValueId id() const { return value_->id; }
  const TensorType& type() const { return value_->type; }
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return shape().rank(); }
  int64_t count() const { return shape().count(); }
  Device& device() const { return value_->device; }
  Payload& payload() const { return *value_->payload; }
  const Layout& layout() const { return value_->layout; }
  const Dims& strides() const { return layout().strides; }
  bool is_contiguous() const { return is_row_major(shape(), strides()); }

  // A new value, with an id of its own, over the same payload.
  Tensor view(Shape shape, Layout layout) const {
    return {{dtype(), std::move(shape)}, device(), value_->payload, std::move(layout)};
  }
  Tensor alias() const { return view(shape(), layout()); }
  // This payload under the id of a value that has the same elements.
  Tensor standing_for(const Tensor& other) const {
    return Tensor(make_recycled<Value>(type(), device(), value_->payload, layout(), other.id()));
  }

 private:
  std::shared_ptr<const Value> value_;
};

using Tensors = SmallVector<Tensor, 3>;
using TensorSpan = std::span<const Tensor>;

// A result list of one, without the copy that an initializer list would make.
inline Tensors only(Tensor tensor) {
  Tensors list;
  list.emplace_back(std::move(tensor));
  return list;
}

}  // namespace wb
