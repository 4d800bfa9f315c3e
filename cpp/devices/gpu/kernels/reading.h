// Kernels that read a tensor of any dtype and strides where it lies, for the views. They make no
// copy of it, so it can be looked at even when it fills the device.
#pragma once

#include "devices/gpu/gpu_device.h"

namespace wb::gpu {

// Whether it is on a GPU and better read there. The functions below take only such tensors, and
// views of them that are not empty. What they give is in host memory.
bool is_read_in_place(const Tensor& x);

// What is measured of an element is itself, or of a complex one its magnitude, in this dtype.
DType measured_in(DType dtype);

// For each block of `step` elements, a NaN if it has one, or else the furthest from `centre`.
Tensor extremes(const Tensor& x, std::span<const int64_t> step, double centre);

// How many finite measures lie below the first edge, from each to the next, and from the last.
Tensor histogram(const Tensor& x, std::span<const double> edges);

// The first row-major position from `start`, wrapping around, whose measure is `sought` or, for an
// infinity, its negative. `sought` is a number in host memory, and may be a NaN. -1 if none is.
int64_t find(const Tensor& x, const Tensor& sought, int64_t start);

}  // namespace wb::gpu
