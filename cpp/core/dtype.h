// Element types. Everything that depends on the set of dtypes expands the one table below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <ostream>
#include <type_traits>

#include "core/error.h"

// identifier, name, C++ type, kind
#define WB_DTYPES(ROW)                     \
  ROW(boolean, "bool", bool, boolean)      \
  ROW(int32, "int32", int32_t, integer)    \
  ROW(int64, "int64", int64_t, integer)    \
  ROW(float32, "float32", float, floating) \
  ROW(float64, "float64", double, floating)

namespace wb {

// In promotion order: mixing two kinds gives the later one.
enum class Kind : uint8_t { boolean, integer, floating };

enum class DType : uint8_t {
#define WB_ROW(id, name, type, kind) id,
  WB_DTYPES(WB_ROW)
#undef WB_ROW
};

struct DTypeInfo {
  DType dtype;
  const char* name;
  int64_t itemsize;
  Kind kind;
};

inline constexpr DTypeInfo kDTypes[] = {
#define WB_ROW(id, name, type, kind) {DType::id, name, sizeof(type), Kind::kind},
    WB_DTYPES(WB_ROW)
#undef WB_ROW
};
inline constexpr size_t kDTypeCount = sizeof(kDTypes) / sizeof(DTypeInfo);

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr int64_t itemsize(DType dtype) { return info(dtype).itemsize; }
constexpr Kind kind_of(DType dtype) { return info(dtype).kind; }
constexpr bool is_floating(DType dtype) { return kind_of(dtype) == Kind::floating; }

// What a Python bool, int or float becomes when no tensor decides.
constexpr DType default_dtype(Kind kind) {
  constexpr DType kDefaults[] = {DType::boolean, DType::int64, DType::float32};
  return kDefaults[static_cast<size_t>(kind)];
}

// The later kind wins whatever its width, so integer with float gives the float's dtype.
constexpr DType promote(DType a, DType b) {
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  return itemsize(a) >= itemsize(b) ? a : b;
}

template <class T>
consteval DType dtype_of() {
#define WB_ROW(id, name, type, kind) \
  if (std::is_same_v<T, type>) return DType::id;
  WB_DTYPES(WB_ROW)
#undef WB_ROW
}

// Calls `body.operator()<T>()` with the C++ type of `dtype`.
template <class Body>
decltype(auto) visit(DType dtype, Body&& body) {
  switch (dtype) {
#define WB_ROW(id, name, type, kind) \
  case DType::id:                    \
    return body.template operator()<type>();
    WB_DTYPES(WB_ROW)
#undef WB_ROW
  }
  __builtin_unreachable();
}

inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << info(dtype).name; }

// Refuses an integer that `dtype` would wrap around.
inline void check_fits(int64_t value, DType dtype) {
  if (kind_of(dtype) != Kind::integer) return;
  const bool fits =
      visit(dtype, [&]<class T>() { return static_cast<int64_t>(static_cast<T>(value)) == value; });
  if (!fits) fail(ErrorKind::overflow, value, " does not fit in ", dtype);
}

// The conversion between elements that `astype` documents. C++ leaves a float outside an
// integer's range undefined.
template <class To, class From>
constexpr To convert(From x) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (x != x) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(x);
}

}  // namespace wb
