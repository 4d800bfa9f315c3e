// Makes a kernel's source from the files of device_code/, which are in the C that CUDA and OpenCL
// share. A preamble makes up the rest.
#pragma once

#include <string>
#include <unordered_map>
#include <variant>

#include "core/op.h"
#include "devices/gpu/codegen/text.h"
#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// A file of device_code/, and what it is built for. Equal ones share a kernel. Strings are compared
// by address, so they must be literals.
struct Specialization {
  // A number or a string defines a macro. A dtype named `T` is the one that the functions of
  // functions.h compute in. Any other, such as `X`, defines the type `X` that holds an element,
  // `X_t` that it is computed in, and `load_X` and `store_X` between them.
  struct Parameter {
    const char* name;
    std::variant<DType, int64_t, const char*> value;

    bool operator==(const Parameter&) const = default;
  };

  // To follow a preamble.
  std::string source() const;
  bool operator==(const Specialization&) const = default;

  const char* file;
  SmallVector<Parameter, 8> parameters;
};

// The functions of functions.h that one kernel calls. OpenCL has no overloading, so each dtype gets
// them under names of its own.
class Functions {
 public:
  // `code`, computing in `dtype` wherever it says T.
  std::string specialize(std::string_view code, DType dtype, Renaming more = {});
  std::string used_by(std::string_view code) const { return gpu::used_by(code, definitions_); }

 private:
  std::vector<Definition> definitions_;
  std::map<DType, Renaming> names_;
};

// The text of a file of device_code/, with the files that it includes.
std::string device_code(std::string_view file);

std::string preamble(Dialect dialect);

// A source that needs no preamble: it has the dialect's own words, and only the definitions it
// uses.
std::string standalone(std::string_view source, Dialect dialect);

// The C types that hold an element and that it is computed in, and `x` on its way between them.
std::string stored_as(DType dtype);
std::string computed_as(DType dtype);
std::string loaded(DType dtype, const std::string& x);
std::string stored(DType dtype, const std::string& x);

// The rows of ops/formulas.inc, and that of `where`.
const std::unordered_map<const Op*, const char*>& formulas();

// The formula of a cast from X_t to T.
const char* conversion(DType from, DType to);

// A stand-in of the same size, for kernels that only move elements.
DType same_size(DType dtype);

}  // namespace wb::gpu
