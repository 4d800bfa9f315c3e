// The innermost loops, which vector/loops.cpp builds once per instruction set.
#pragma once

#include <cstdint>

#include "core/dtype.h"

// Says that no iteration of the next loop reads or writes what another one writes.
#ifdef __clang__
#define WB_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define WB_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace wb::cpu {

// All operands are contiguous. `out` may be the first input.
using MapLoop = void (*)(const void* const* inputs, void* out, int64_t count);
// The elements [begin, end) of a map whose second input has one number for each `length` of them.
using MapByRowLoop = void (*)(const void* x, const void* y, void* out, int64_t length,
                              int64_t begin, int64_t end);
// Works along each row of a contiguous matrix.
using RowsLoop = void (*)(const void* x, int64_t rows, int64_t length, void* out);
// Reduces `width` (at most kColumnTile) columns of a matrix whose rows are `stride` apart.
using ColumnsLoop = void (*)(const void* x, int64_t rows, int64_t stride, int64_t width, void* out);

inline constexpr int64_t kColumnTile = 1024;
// A longer row is reduced in pieces of this many elements.
inline constexpr int64_t kRowChunk = 16384;

using StandardizeLoop = void (*)(const void* x, int64_t rows, int64_t length, double eps, void* out,
                                 void* scales);

// The loops of one op on one dtype; only those that suit the op are set.
struct Loops {
  MapLoop map = nullptr;
  MapByRowLoop map_by_row = nullptr;
  RowsLoop rows = nullptr;
  ColumnsLoop columns = nullptr;
  StandardizeLoop standardize = nullptr;
};

class LoopSink {
 public:
  virtual void add(const char* op, DType dtype, Loops loops) = 0;

 protected:
  ~LoopSink() = default;
};

// The baseline gives every dtype; the others give float32 and float64.
namespace baseline {
void collect_loops(LoopSink& sink);
}
namespace avx2 {
void collect_loops(LoopSink& sink);
}
namespace avx512 {
void collect_loops(LoopSink& sink);
}

}  // namespace wb::cpu
