// The payload of a value in host memory.
#pragma once

#include "core/allocator.h"
#include "core/tensor.h"

namespace wb {

class Storage final : public Payload {
 public:
  explicit Storage(int64_t nbytes)
      : nbytes_(nbytes), data_(nbytes <= kInlineBytes ? inline_ : allocator::allocate(nbytes)) {}
  Storage(const Storage&) = delete;
  ~Storage() override {
    if (data_ != inline_) allocator::release(data_, nbytes_);
  }

  int64_t nbytes() const override { return nbytes_; }
  std::byte* data() const { return data_; }

 private:
  // Scalars and tiny tensors skip the allocator and its lock.
  static constexpr int64_t kInlineBytes = 64;

  int64_t nbytes_;
  std::byte* data_;
  alignas(16) std::byte inline_[kInlineBytes];
};

// The first element of a value in host memory. Only a kernel that is making it may write there.
template <class T = std::byte>
T* host_data(const Tensor& tensor) {
  std::byte* base = static_cast<const Storage&>(tensor.payload()).data();
  return reinterpret_cast<T*>(base + tensor.layout().offset * itemsize(tensor.dtype()));
}

}  // namespace wb
