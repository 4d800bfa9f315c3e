// The structs that kernels take by value. The host includes this too, so that the layouts agree.

enum { kMaxAxes = 8, kMaxMapOperands = 4 };

// Of an elementwise op. Axes are innermost first, and operand 0 is the result.
typedef struct {
  int64 count, rank;
  int64 is_packed;  // Whether four neighbouring elements can be loaded at once.
  int64 sizes[kMaxAxes], strides[kMaxMapOperands][kMaxAxes];
  int64 offsets[kMaxMapOperands], is_number[kMaxMapOperands];
} MapLayout;

// Of one tensor: those longer than 1, innermost first.
typedef struct {
  int64 rank, sizes[kMaxAxes], strides[kMaxAxes];
} Axes;

// Of data seen as (outer, length, inner), whose every `chunk` along the middle gives one result.
typedef struct {
  int64 results, length, inner, chunk, chunks;
  int lanes;  // How many threads share a chunk.
} Chunking;

// As in core/sliding.h.
typedef struct {
  int64 stride, padding, dilation, size, taps, places;
} WindowAxis;
typedef struct {
  WindowAxis down, across;
} Windows;
