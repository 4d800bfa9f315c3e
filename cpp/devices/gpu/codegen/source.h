// Kernel source, written once in the C that CUDA and OpenCL share. A preamble makes up the rest.
#pragma once

#include <string>
#include <unordered_map>

#include "core/op.h"
#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// Defines KERNEL, FUNCTION, GLOBAL, RESTRICT, SHARED, BARRIER(), ALIGNED(n), THREAD (within the
// group), GROUP, GROUP_SIZE, ITEM (among all threads), the sized integers, and the 16-bit floats'
// conversions.
std::string preamble(Dialect dialect);

// A source that needs no preamble: it has the dialect's own words, and only the definitions it
// uses.
std::string spelled_out(std::string_view source, Dialect dialect);

// The C types that hold an element, and that it is computed in.
std::string stored_as(DType dtype);
std::string computed_as(DType dtype);

// Defines `name` as the type that holds an element, and `name_t` as the one it is computed in, with
// `load_name` and `store_name` between them.
std::string element_type(const std::string& name, DType dtype);

// Defines T as the type that `dtype` is computed in, LOWEST and HIGHEST, and the functions that
// ops/formulas.inc is written in, with `wb_` before their names.
std::string arithmetic(DType dtype);

// The rows of ops/formulas.inc, and one of them calling those functions.
const std::unordered_map<const Op*, const char*>& formulas();
std::string translated(std::string_view formula, DType dtype);

// The formula of a cast from X_t to Out_t. It may use the `arithmetic` of `to`, or kRoundToOdd.
const char* conversion(DType from, DType to);
extern const char* const kRoundToOdd;

inline std::string defined(const char* name, const auto& value) {
  return joined("#define ", name, " ", value, "\n");
}

// A stand-in of the same size, for kernels that only move elements.
DType same_size(DType dtype);

}  // namespace wb::gpu
