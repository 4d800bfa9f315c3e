// Several devices as one. Each of its values is packed: one component on each of them, alike in
// dtype and rank. An axis along which they differ has an unknown size, and the value is "ragged".
#pragma once

#include <vector>

#include "devices/device.h"
#include "devices/queue.h"

namespace wb {

class ParallelDevice final : public Device {
 public:
  // It must never be freed.
  explicit ParallelDevice(std::vector<Device*> components);
  // By their numbers.
  static const std::vector<ParallelDevice*>& all();

  bool supports(const Call& call) const override;
  Tensors execute(const Call& call, Types&& types) override;
  Tensor to_host(const Tensor&) override { refuse_copy_out(); }
  Tensor from_host(const Tensor& tensor) override;
  bool queues_its_own_ops() const override;
  void synchronize() override;
  int64_t live_bytes() const override { return 0; }  // Its components count them.

  [[noreturn]] void refuse_copy_out() const;
  // Each of `parts` is on its own component, and none is deferred.
  Tensor join(Tensors parts);

  // Runs one replica's share of the work, saying which one in any error.
  template <class Work>
  Tensors as_replica(size_t index, Work&& work) const {
    try {
      return work();
    } catch (const std::exception&) {
      throw host::caught(label(index));
    }
  }

  const int64_t number;
  const std::vector<Device*> components;

 private:
  std::string label(size_t index) const;
  bool deserves_a_thread(size_t index, const Call& call, const Types& types) const;

  std::vector<Queue*> queues_;  // Its own, since the components' may be waiting for it.
};

inline ParallelDevice& as_parallel(Device& device) { return static_cast<ParallelDevice&>(device); }
inline bool is_packed(const Tensor& x) { return x.device().kind == Device::Kind::parallel; }
inline bool is_ragged(const Tensor& x) { return is_packed(x) && x.count() == kUnknown; }

// Of a packed value that is not deferred.
TensorSpan components_of(const Tensor& x);

// The type of these packed together. Refuses those that cannot be.
TensorType packed_type(TensorSpan parts);

// The one op whose results are on several devices. dispatch/ defines it.
extern const Op& unpack_op;

}  // namespace wb
