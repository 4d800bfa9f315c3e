// The CPU as a device, and the form of its kernels.
#pragma once

#include "core/storage.h"
#include "devices/device.h"
#include "devices/kernel_table.h"

namespace wb::cpu {

Device& host_device();

// logical_device.cpp: cpu:1 and on.
Device& logical_device(int number);

// A contiguous value whose elements are yet to be written.
inline Tensor allocate(TensorType type, Device& device = host_device()) {
  auto storage = make_recycled<Storage>(type.nbytes());
  Layout layout{row_major_strides(type.shape)};
  return {std::move(type), device, std::move(storage), std::move(layout)};
}

template <class T>
Tensor vector_of(DType dtype, std::initializer_list<T> values) {
  const Tensor out = allocate({dtype, {std::ssize(values)}});
  visit(dtype, [&]<Ordered Element>() {
    std::ranges::transform(values, host_data<Element>(out), convert<Element, T>);
  });
  return out;
}

// Exactly one of the two functions is set.
struct Kernel {
  // Writes the one output, which is contiguous and has been allocated for it.
  void (*fill)(const Call& call, const Tensor& out) = nullptr;
  // Makes its own outputs: views, several of them, or a size that depends on the data.
  Tensors (*make)(const Call& call, Types&& types) = nullptr;
  // Whether `fill` may be given the storage of its first input as `out`.
  bool in_place = false;
  // Whether it computes, and so is given float32 in place of 16-bit floats.
  bool widens = false;
};
using Kernels = KernelTable<Kernel>;

}  // namespace wb::cpu
