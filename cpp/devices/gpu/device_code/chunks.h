// For the kernels that reduce each chunk of each line. Neighbouring threads read neighbouring
// elements: the lanes of a row, or else adjacent columns.
#include "devices/gpu/device_code/arguments.h"
#include "devices/gpu/device_code/lanes.h"

typedef struct {
  int64 result;         // Its position among the results.
  int64 outer, column;  // Those of its line.
  int64 start, end;     // Along the line. A thread that has no chunk ends at 0.
} Chunk;

FUNCTION Chunk own_chunk(const Chunking by) {
  const int64 result = ITEM / by.lanes, part = result / by.inner;
  const int64 start = part % by.chunks * by.chunk;
  const int64 end = start + by.chunk < by.length ? start + by.chunk : by.length;
  const Chunk own = {result, part / by.chunks, result % by.inner, start,
                     result < by.results ? end : 0};
  return own;
}
