// The two 16-bit floats. They only store: kernels compute in float32 and round the result.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace wb {

// A float32 whose last bit says whether anything was cut off, so that rounding it again to 16 bits
// gives what rounding the double once would.
inline float round_to_odd(double x) {
  const float nearest = static_cast<float>(x);
  if (nearest == x || x != x) return nearest;
  const uint32_t toward_zero = std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(x));
  return std::bit_cast<float>(toward_zero | 1);
}

// Drops the low bits, to the nearest result and on a tie to the even one.
constexpr uint32_t shift_rounding(uint32_t bits, int dropped) {
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

// IEEE 754 binary16: 5 bits of exponent and 10 of fraction.
struct Float16 {
  static constexpr int kDigits = 11;
  static constexpr uint32_t kInfinity = 0x7C00;

  static Float16 from(float x) {
    const uint32_t all = std::bit_cast<uint32_t>(x), size = all & 0x7FFFFFFF;
    // The last place of 0.5 is that of a subnormal, so the addition does the rounding.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::abs(x) + 0.5f) - 0x3F000000;
    const uint32_t normal = shift_rounding(size - ((127 - 15) << 23), 13);
    const uint32_t finite = std::abs(x) < 0x1p-14f ? subnormal : normal;
    const uint32_t beyond = x != x ? 0x7E00 : kInfinity;
    return {static_cast<uint16_t>((all >> 16 & 0x8000) | (std::abs(x) < 65520 ? finite : beyond))};
  }

  float widened() const {
    const uint32_t size = bits & 0x7FFF;
    const uint32_t subnormal = std::bit_cast<uint32_t>(static_cast<int32_t>(size) * 0x1p-24f);
    const uint32_t normal = (size << 13) + ((size < kInfinity ? 127 - 15 : 255 - 31) << 23);
    return std::bit_cast<float>((bits & 0x8000u) << 16 | (size < 0x400 ? subnormal : normal));
  }

  uint16_t bits;
};

// The upper half of a float32.
struct BFloat16 {
  static constexpr int kDigits = 8;

  static BFloat16 from(float x) {
    return {
        static_cast<uint16_t>(x != x ? 0x7FC0 : shift_rounding(std::bit_cast<uint32_t>(x), 16))};
  }

  float widened() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

}  // namespace wb
