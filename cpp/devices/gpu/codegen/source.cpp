#include "devices/gpu/codegen/source.h"

#include "devices/gpu/codegen/text.h"

namespace wb::gpu {
namespace {

constexpr const char* kCuda = R"(
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define ALIGNED(n) __align__(n)
#define THREAD (int)threadIdx.x
#define GROUP (int64)blockIdx.x
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define high_half __umul64hi
#define INFINITY as_float(0x7F800000u)
typedef long long int64;
typedef unsigned long long uint64;
)";

constexpr const char* kOpenCl = R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define RESTRICT restrict
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ALIGNED(n) __attribute__((aligned(n)))
#define THREAD (int)get_local_id(0)
#define GROUP (int64)get_group_id(0)
#define high_half mul_hi
typedef long int64;
typedef unsigned long uint64;
)";

// The conversions are those of core/half.h. OpenCL has vectors named int8 and uint16.
constexpr const char* kShared = R"(
#define ITEM (GROUP * GROUP_SIZE + THREAD)
typedef unsigned int uint32;
typedef struct ALIGNED(16) { uint64 halves[2]; } Bytes16;

FUNCTION uint32 shift_rounding(uint32 bits, int dropped) {
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}
FUNCTION unsigned short to_float16(float x) {
  const uint32 all = as_uint(x), size = all & 0x7FFFFFFF;
  const uint32 finite = size < 0x38800000 ? as_uint(as_float(size) + 0.5f) - 0x3F000000
                                          : shift_rounding(size - 0x38000000, 13);
  return (all >> 16 & 0x8000) | (size < 0x477FF000 ? finite : x != x ? 0x7E00 : 0x7C00);
}
FUNCTION float from_float16(uint32 bits) {
  const uint32 size = bits & 0x7FFF, normal = (size << 13) + (size < 0x7C00 ? 0x38000000 : 0x70000000);
  return as_float((bits & 0x8000) << 16 | (size < 0x400 ? as_uint(size / 16777216.0f) : normal));
}
FUNCTION unsigned short to_bfloat16(float x) {
  return x != x ? 0x7FC0 : shift_rounding(as_uint(x), 16);
}
FUNCTION float from_bfloat16(uint32 bits) { return as_float(bits << 16); }
)";

constexpr const char* kOrdered = R"(
#define T(x) ((T)(x))
FUNCTION T wb_maximum(T x, T y) { return x != x ? x : x > y ? x : y; }
FUNCTION T wb_minimum(T x, T y) { return x != x ? x : x < y ? x : y; }
FUNCTION T wb_sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? T(0) : x; }
FUNCTION T wb_real(T x) { return x; }
FUNCTION T wb_conj(T x) { return x; }
FUNCTION T wb_imag(T x) { return 0; }
)";

// These follow devices/cpu/vector/math.h, which gives the reasons.
constexpr const char* kFloating = R"(
#define LOWEST T(-INFINITY)
#define HIGHEST T(INFINITY)
FUNCTION T wb_abs(T x) { return fabs(x); }
FUNCTION T wb_divide(T x, T y) { return x / y; }
FUNCTION T wb_power(T x, T y) { return pow(x, y); }
FUNCTION int wb_is_infinite(T x) { return fabs(x) == HIGHEST; }
FUNCTION T wb_hyperbolic_tangent(T x) { return tanh(x); }
FUNCTION T wb_remainder(T x, T y) {
  const T rest = fmod(x, y);
  return rest == 0 ? copysign(T(0), y) : (rest < 0) != (y < 0) ? rest + y : rest;
}
FUNCTION T wb_floor_divide(T x, T y) {
  const T rest = fmod(x, y);
  if (rest != rest || fabs(y) == HIGHEST) return x / y;
  const T quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0)), whole = floor(quotient);
  return quotient == 0 ? copysign(T(0), x / y) : whole + (quotient - whole > T(0.5f));
}
FUNCTION T wb_logistic(T x) {
  const T small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}
FUNCTION T wb_logistic_slope(T x) {
  const T small = exp(-fabs(x));
  return small / (small * (small + 2) + 1);
}
FUNCTION T wb_tanh_slope(T x) { return 4 * wb_logistic_slope(2 * x); }
FUNCTION T wb_softplus(T x) { return (x > 0 ? x : 0) + log1p(exp(-fabs(x))); }
FUNCTION T wb_normal_cdf(T x) { return erfc(x * EXACT(-0.7071067811865476)) / 2; }
FUNCTION T wb_above_minus_infinity(T x) { return x < -LARGEST ? -LARGEST : x; }
FUNCTION T wb_gelu_slope(T x) {
  const T density = EXACT(0.3989422804014327) * exp(x * x / -2);
  return wb_normal_cdf(x) + (density == 0 ? 0 : x * density);
}
)";

// Products and left shifts go through unsigned integers, which wrap around.
constexpr const char* kIntegral = R"(
FUNCTION T wb_abs(T x) { return x < 0 ? 0 - (uint64)x : x; }
FUNCTION T wb_floor(T x) { return x; }
FUNCTION T wb_ceil(T x) { return x; }
FUNCTION T wb_trunc(T x) { return x; }
FUNCTION T wb_rint(T x) { return x; }
FUNCTION int wb_is_infinite(T x) { return 0; }
FUNCTION T wb_invert(T x) { return HIGHEST == 1 ? !x : ~x; }
FUNCTION int is_minus_one(T x) { return LOWEST < 0 && x == T(-1); }
FUNCTION T wb_remainder(T x, T y) {
  if (y == 0 || is_minus_one(y)) return 0;
  const T rest = x % y;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}
FUNCTION T wb_floor_divide(T x, T y) {
  if (y == 0 || is_minus_one(y)) return (uint64)x * y;
  return x / y - (x % y != 0 && (x < 0) != (y < 0));
}
FUNCTION T wb_power(T x, T y) {
  if (y < 0) return x == 1 || is_minus_one(x) ? (y % 2 == 0 ? 1 : x) : 0;
  uint64 result = 1;
  for (uint64 factor = x; y > 0; y /= 2, factor *= factor) result *= y % 2 == 1 ? factor : 1;
  return result;
}
FUNCTION int is_shiftable(T count) { return count >= 0 && count < 8 * sizeof(T); }
FUNCTION T wb_shift_left(T x, T count) { return is_shiftable(count) ? (uint64)x << count : 0; }
FUNCTION T wb_shift_right(T x, T count) {
  return is_shiftable(count) ? T(x >> count) : x < 0 ? T(-1) : T(0);
}
)";

std::string limits_of(DType dtype) {
  return visit(dtype, []<std::integral T>() {
    const uint64_t highest = std::numeric_limits<T>::max();
    return defined("HIGHEST", joined("T(", highest, "UL)")) +
           defined("LOWEST", std::is_signed_v<T> ? "T(-HIGHEST - 1)" : "T(0)");
  });
}

}  // namespace

// The last bit says whether anything was cut off, so that rounding again to 16 bits is exact.
const char* const kRoundToOdd = R"(
FUNCTION float round_to_odd(double x) {
  const float nearest = (float)x;
  return nearest == x || x != x ? nearest : as_float((as_uint(nearest) - (fabs(nearest) > fabs(x))) | 1);
}
)";

std::string stored_as(DType dtype) {
  if (dtype == DType::float32) return "float";
  if (dtype == DType::float64) return "double";
  if (itemsize(dtype) == 16) return "Bytes16";
  const bool is_signed = kind_of(dtype) == Kind::integer && !info(dtype).is_unsigned;
  if (itemsize(dtype) == 8) return is_signed ? "int64" : "uint64";
  const char* width = itemsize(dtype) == 1 ? "char" : itemsize(dtype) == 2 ? "short" : "int";
  return joined(is_signed ? "signed " : "unsigned ", width);
}

std::string computed_as(DType dtype) { return is_half(dtype) ? "float" : stored_as(dtype); }

std::string preamble(Dialect dialect) {
  return defined("GROUP_SIZE", kGroupSize) + (dialect == Dialect::cuda ? kCuda : kOpenCl) + kShared;
}

std::string spelled_out(std::string_view source, Dialect dialect) {
  const std::string all = preamble(dialect);
  Renaming words;
  for (const std::string word : {"KERNEL", "FUNCTION", "GLOBAL", "RESTRICT", "SHARED", "BARRIER()",
                                 "THREAD", "GROUP", "as_float", "as_uint"}) {
    for (const auto& [name, text] : definitions_in(all)) {
      if (name != word.substr(0, word.find('('))) continue;
      const size_t start = std::min(joined("#define ", word, " ").size(), text.size() - 1);
      words[word] = text.substr(start, text.size() - 1 - start);
    }
  }
  std::vector<Definition> rest;
  for (const auto& [name, text] : definitions_in(all)) rest.push_back({name, renamed(text, words)});
  const std::string own = renamed(source, words);
  const bool needs_pragma = dialect == Dialect::opencl && has_word(own, "double");
  return (needs_pragma ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "") +
         used_by(own, rest) + own;
}

std::string element_type(const std::string& name, DType dtype) {
  const std::string load = is_half(dtype) ? joined("from_", dtype) : "";
  const std::string store = is_half(dtype) ? joined("to_", dtype) : "";
  return joined("typedef ", stored_as(dtype), " ", name, ";\n",      //
                "typedef ", computed_as(dtype), " ", name, "_t;\n",  //
                "#define load_", name, "(x) ", load, "(x)\n",        //
                "#define store_", name, "(x) ", store, "(x)\n");
}

std::string arithmetic(DType dtype) {
  const std::string common = "typedef " + computed_as(dtype) + " T;" + kOrdered;
  if (kind_of(dtype) != Kind::floating) return common + limits_of(dtype) + kIntegral;
  // A device without doubles refuses their literals.
  const bool is_double = dtype == DType::float64;
  return common + defined("EXACT(x)", is_double ? "x" : "x##f") +
         defined("LARGEST", is_double ? "1.7976931348623157e308" : "3.40282347e38f") + kFloating;
}

const std::unordered_map<const Op*, const char*>& formulas() {
  static const auto& all = *new std::unordered_map<const Op*, const char*>{
#define WB_UNARY(name, expression) {&find_op(#name), #expression},
#define WB_BINARY WB_UNARY
#include "ops/formulas.inc"
  };
  return all;
}

std::string translated(std::string_view formula, DType dtype) {
  Renaming ours;
  for (const auto& [name, text] : definitions_in(arithmetic(dtype))) {
    if (name.starts_with("wb_")) ours[name.substr(3) + "("] = name;
  }
  return renamed(formula, ours);
}

const char* conversion(DType from, DType to) {
  if (to == DType::boolean) return "x != 0";
  if (from == DType::float64 && is_half(to)) return "round_to_odd(x)";
  if (kind_of(from) != Kind::floating || kind_of(to) != Kind::integer) return "(Out_t)x";
  return "x != x ? T(0) : x <= (X_t)LOWEST ? LOWEST : x >= (X_t)HIGHEST ? HIGHEST : T(x)";
}

DType same_size(DType dtype) {
  return visit_by_size(dtype, []<class T>() { return dtype_of<T>(); });
}

}  // namespace wb::gpu
