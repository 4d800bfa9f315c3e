// The other files of this folder compile as C++, as OpenCL C and under NVRTC, so that the CPU and
// the GPUs share their maths. This one gives C++ the words that a GPU has from its preamble.
//
// Keep those files to ASCII and to C, and start each definition on a line of its own: the GPU back
// end picks definitions out of their text.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace wb::portable {

using uint32 = uint32_t;
using uint64 = uint64_t;
using std::cos, std::fabs, std::log, std::sin, std::sqrt;

inline float as_float(uint32 bits) { return std::bit_cast<float>(bits); }
inline uint32 as_uint(float x) { return std::bit_cast<uint32>(x); }
inline uint64 high_half(uint64 x, uint64 y) { return __uint128_t{x} * y >> 64; }

}  // namespace wb::portable
