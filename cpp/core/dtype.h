// Element types. Everything that depends on the set of dtypes expands the one table below.
#pragma once

#include <algorithm>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ostream>
#include <type_traits>
#include <utility>

#include "core/error.h"
#include "core/half.h"

// identifier, name, C++ type
#define WB_DTYPES(ROW)                             \
  ROW(boolean, "bool", bool)                       \
  ROW(int8, "int8", int8_t)                        \
  ROW(int16, "int16", int16_t)                     \
  ROW(int32, "int32", int32_t)                     \
  ROW(int64, "int64", int64_t)                     \
  ROW(uint8, "uint8", uint8_t)                     \
  ROW(uint16, "uint16", uint16_t)                  \
  ROW(uint32, "uint32", uint32_t)                  \
  ROW(uint64, "uint64", uint64_t)                  \
  ROW(float16, "float16", Float16)                 \
  ROW(bfloat16, "bfloat16", BFloat16)              \
  ROW(float32, "float32", float)                   \
  ROW(float64, "float64", double)                  \
  ROW(complex64, "complex64", std::complex<float>) \
  ROW(complex128, "complex128", std::complex<double>)

namespace wb {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;
template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;
template <class T>
concept Real = std::floating_point<T>;
template <class T>
concept Complex = std::same_as<T, std::complex<typename T::value_type>>;
template <class T>
concept Ordered = std::is_arithmetic_v<T>;
template <class T>
concept Number = Integer<T> || Real<T> || Complex<T>;

// In promotion order: mixing two kinds gives the later one.
enum class Kind : uint8_t { boolean, integer, floating, complex };

enum class DType : uint8_t {
#define WB_ROW(id, name, type) id,
  WB_DTYPES(WB_ROW)
#undef WB_ROW
};

struct DTypeInfo {
  DType dtype;
  const char* name;
  int64_t itemsize;
  Kind kind;
  bool is_unsigned;
};

template <class T>
inline constexpr Kind kKindOf = std::same_as<T, bool> ? Kind::boolean
                                : Integer<T>          ? Kind::integer
                                : Complex<T>          ? Kind::complex
                                                      : Kind::floating;

inline constexpr DTypeInfo kDTypes[] = {
#define WB_ROW(id, name, type) \
  {DType::id, name, sizeof(type), kKindOf<type>, Integer<type> && std::is_unsigned_v<type>},
    WB_DTYPES(WB_ROW)
#undef WB_ROW
};
inline constexpr size_t kDTypeCount = sizeof(kDTypes) / sizeof(DTypeInfo);

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr int64_t itemsize(DType dtype) { return info(dtype).itemsize; }
constexpr Kind kind_of(DType dtype) { return info(dtype).kind; }
constexpr bool is_complex(DType dtype) { return kind_of(dtype) == Kind::complex; }
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
// Floating-point or complex: the dtypes that have gradients.
constexpr bool is_inexact(DType dtype) { return kind_of(dtype) >= Kind::floating; }

// Of a real floating-point dtype, counting the bit that is not stored.
constexpr int significand_bits(DType dtype) {
  if (is_half(dtype)) return dtype == DType::float16 ? 11 : 8;
  return dtype == DType::float32 ? 24 : 53;
}

// The dtype of a complex number's parts; any other is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

// What a Python number becomes when no tensor decides.
constexpr DType default_dtype(Kind kind) {
  constexpr DType kDefaults[] = {DType::boolean, DType::int64, DType::float32, DType::complex64};
  return kDefaults[static_cast<size_t>(kind)];
}

// The Array API's table. Beyond it, an integer with a float gives the float's dtype whatever its
// width, and uint64 with a signed integer gives float64.
constexpr DType promote(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (a == DType::complex64 && b == DType::float64) return DType::complex128;
  if (kind_of(a) != kind_of(b)) return a;
  if (is_half(a) && is_half(b)) return DType::float32;
  if (info(a).is_unsigned == info(b).is_unsigned) return itemsize(a) >= itemsize(b) ? a : b;
  if (info(a).is_unsigned) std::swap(a, b);
  const int64_t needed = std::max(itemsize(a), 2 * itemsize(b));
  for (const DTypeInfo& row : kDTypes) {
    if (row.kind == Kind::integer && !row.is_unsigned && row.itemsize == needed) return row.dtype;
  }
  return DType::float64;
}

// A Python number has a kind but no width of its own.
constexpr DType promote(DType dtype, Kind number) {
  return number > kind_of(dtype) ? promote(dtype, default_dtype(number)) : dtype;
}

template <class T>
consteval DType dtype_of() {
#define WB_ROW(id, name, type) \
  if (std::is_same_v<T, type>) return DType::id;
  WB_DTYPES(WB_ROW)
#undef WB_ROW
}

inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << info(dtype).name; }

// Calls `body.operator()<T>()` with the C++ type of `dtype`. A body that constrains T, as in
// `[]<Real T>() {...}`, is built only for those types and refuses the others.
template <class Body>
decltype(auto) visit(DType dtype, Body&& body) {
  switch (dtype) {
#define WB_ROW(id, name, type)                                    \
  case DType::id:                                                 \
    if constexpr (requires { body.template operator()<type>(); }) \
      return body.template operator()<type>();                    \
    break;
    WB_DTYPES(WB_ROW)
#undef WB_ROW
  }
  fail(ErrorKind::type, "does not take ", dtype);
}

// The same with a stand-in of the right size, for kernels that only move elements.
template <class Body>
decltype(auto) visit_by_size(DType dtype, Body&& body) {
  switch (itemsize(dtype)) {
    case 1:
      return body.template operator()<uint8_t>();
    case 2:
      return body.template operator()<uint16_t>();
    case 4:
      return body.template operator()<uint32_t>();
    case 8:
      return body.template operator()<uint64_t>();
    default:
      return body.template operator()<std::complex<double>>();
  }
}

// Refuses an integer that `dtype` would wrap around.
template <Integer From>
void check_fits(From value, DType dtype) {
  if (kind_of(dtype) != Kind::integer) return;
  if (!visit(dtype, [&]<Integer T>() { return std::in_range<T>(value); })) {
    fail(ErrorKind::overflow, value, " does not fit in ", dtype);
  }
}

// The conversion between elements that `astype` documents.
template <class To, class From>
To convert(From x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else if constexpr (Half<From>) {
    return convert<To>(x.widened());
  } else if constexpr (std::same_as<To, bool>) {
    return x != From(0);
  } else if constexpr (Complex<From> && !Complex<To>) {
    return convert<To>(x.real());
  } else if constexpr (Half<To>) {
    return To::from(std::same_as<From, float> ? float(x) : round_to_odd(double(x)));
  } else if constexpr (Real<From> && Integer<To>) {
    // C++ leaves a float outside an integer's range undefined.
    using Limits = std::numeric_limits<To>;
    if (x != x) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

// The type that elements stored as T are computed in.
template <class T>
using Computed = std::conditional_t<Half<T>, float, T>;

// The type that long sums and products of T are kept in.
template <class T>
using Widened =
    std::conditional_t<Real<T>, double, std::conditional_t<Complex<T>, std::complex<double>, T>>;

}  // namespace wb
